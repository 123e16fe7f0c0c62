-- A store that release 0.1.0 wrote.
CREATE TABLE arklex_conversations (
    bot text NOT NULL,
    id text NOT NULL,
    key_name text NOT NULL,
    user_id text NOT NULL,
    title text NOT NULL,
    turn_count integer NOT NULL,
    updated timestamp without time zone NOT NULL
);
CREATE TABLE arklex_spending (
    bot text NOT NULL,
    day date NOT NULL,
    key_name text NOT NULL,
    user_id text NOT NULL,
    searches bigint NOT NULL,
    tokens bigint NOT NULL
);
CREATE TABLE arklex_turns (
    bot text NOT NULL,
    conversation text NOT NULL,
    number integer NOT NULL,
    created timestamp without time zone NOT NULL,
    turn text NOT NULL
);
CREATE TABLE arklex_version (
    version integer NOT NULL
);
CREATE SEQUENCE arklex_version_version_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE arklex_version_version_seq OWNED BY arklex_version.version;
ALTER TABLE ONLY arklex_version ALTER COLUMN version SET DEFAULT nextval('arklex_version_version_seq'::regclass);
INSERT INTO arklex_conversations VALUES ('races', 'chat-1', 'shop', 'ann', 'Who won the Monaco Grand Prix?', 2, '2027-01-02 17:05:37.565764');
INSERT INTO arklex_conversations VALUES ('races', 'chat-2', '', '', 'Who won the Monaco Grand Prix?', 1, '2027-01-02 17:05:37.578391');
INSERT INTO arklex_spending VALUES ('races', '2027-01-02', '*', '', 1, 0);
INSERT INTO arklex_spending VALUES ('races', '2027-01-02', 'shop', 'ann', 1, 0);
INSERT INTO arklex_turns VALUES ('races', 'chat-1', 1, '2027-01-02 17:05:37.545243', '{"message":"Who won the Monaco Grand Prix?","answer":{"text":"Charles Leclerc won the Monaco Grand Prix [1].","status":"answered","error":null,"worker":"SearchWorker","queries":["Who won the Monaco Grand Prix?"],"sources":[{"n":1,"url":"https://example.org/monaco","title":"Monaco report","published":null,"kind":"web","passages":["Charles Leclerc won the Monaco Grand Prix. Oscar Piastri finished second."]}],"claims":[{"start":0,"end":46,"sources":[1],"verdict":"supported","quote":"Charles Leclerc won the Monaco Grand Prix."}],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":1},"timings":{"plan":0.0003,"search":0.0004,"evidence":0.0004,"first_text":0.0037,"generate":0.0006,"total":0.0041},"warnings":[]},"today":"2024-06-01"}');
INSERT INTO arklex_turns VALUES ('races', 'chat-1', 2, '2027-01-02 17:05:37.565764', '{"message":"Merci, ça va 😀","answer":{"text":"Avec plaisir. Posez-moi une question et je chercherai la réponse.","status":"answered","error":null,"worker":"MessageWorker","queries":[],"sources":[],"claims":[],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":0},"timings":{"plan":0.0002,"generate":0.0,"first_text":0.0026,"total":0.0026},"warnings":[]},"today":"2024-06-01"}');
INSERT INTO arklex_turns VALUES ('races', 'chat-2', 1, '2027-01-02 17:05:37.578391', '{"message":"Who won the Monaco Grand Prix?","answer":{"text":"Charles Leclerc won the Monaco Grand Prix [1].","status":"answered","error":null,"worker":"SearchWorker","queries":["Who won the Monaco Grand Prix?"],"sources":[{"n":1,"url":"https://example.org/monaco","title":"Monaco report","published":null,"kind":"web","passages":["Charles Leclerc won the Monaco Grand Prix. Oscar Piastri finished second."]}],"claims":[{"start":0,"end":46,"sources":[1],"verdict":"supported","quote":"Charles Leclerc won the Monaco Grand Prix."}],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":0},"timings":{"plan":0.0004,"search":0.0001,"evidence":0.0008,"first_text":0.0054,"generate":0.0011,"total":0.0061},"warnings":[]},"today":"2024-06-01"}');
INSERT INTO arklex_version VALUES (1);
ALTER TABLE ONLY arklex_conversations
    ADD CONSTRAINT arklex_conversations_pkey PRIMARY KEY (bot, id);
ALTER TABLE ONLY arklex_spending
    ADD CONSTRAINT arklex_spending_pkey PRIMARY KEY (bot, day, key_name, user_id);
ALTER TABLE ONLY arklex_turns
    ADD CONSTRAINT arklex_turns_pkey PRIMARY KEY (bot, conversation, number);
ALTER TABLE ONLY arklex_version
    ADD CONSTRAINT arklex_version_pkey PRIMARY KEY (version);
CREATE INDEX arklex_conversations_by_owner ON arklex_conversations USING btree (bot, key_name, user_id, updated);
ALTER TABLE ONLY arklex_turns
    ADD CONSTRAINT arklex_turns_bot_conversation_fkey FOREIGN KEY (bot, conversation) REFERENCES arklex_conversations(bot, id);

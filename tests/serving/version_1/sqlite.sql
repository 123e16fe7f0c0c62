-- A store that release 0.1.0 wrote.
CREATE TABLE arklex_conversations (
	bot TEXT NOT NULL, 
	id TEXT NOT NULL, 
	key_name TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	title TEXT NOT NULL, 
	turn_count INTEGER NOT NULL, 
	updated DATETIME NOT NULL, 
	PRIMARY KEY (bot, id)
);
INSERT INTO "arklex_conversations" VALUES('races','chat-1','shop','ann','Who won the Monaco Grand Prix?',2,'2027-01-02 17:05:37.216282');
INSERT INTO "arklex_conversations" VALUES('races','chat-2','','','Who won the Monaco Grand Prix?',1,'2027-01-02 17:05:37.225630');
CREATE TABLE arklex_spending (
	bot TEXT NOT NULL, 
	day DATE NOT NULL, 
	key_name TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	searches BIGINT NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (bot, day, key_name, user_id)
);
INSERT INTO "arklex_spending" VALUES('races','2027-01-02','*','',1,0);
INSERT INTO "arklex_spending" VALUES('races','2027-01-02','shop','ann',1,0);
CREATE TABLE arklex_turns (
	bot TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	created DATETIME NOT NULL, 
	turn TEXT NOT NULL, 
	PRIMARY KEY (bot, conversation, number), 
	FOREIGN KEY(bot, conversation) REFERENCES arklex_conversations (bot, id)
);
INSERT INTO "arklex_turns" VALUES('races','chat-1',1,'2027-01-02 17:05:37.203725','{"message":"Who won the Monaco Grand Prix?","answer":{"text":"Charles Leclerc won the Monaco Grand Prix [1].","status":"answered","error":null,"worker":"SearchWorker","queries":["Who won the Monaco Grand Prix?"],"sources":[{"n":1,"url":"https://example.org/monaco","title":"Monaco report","published":null,"kind":"web","passages":["Charles Leclerc won the Monaco Grand Prix. Oscar Piastri finished second."]}],"claims":[{"start":0,"end":46,"sources":[1],"verdict":"supported","quote":"Charles Leclerc won the Monaco Grand Prix."}],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":1},"timings":{"plan":0.0033,"search":0.0022,"evidence":0.0009,"first_text":0.0203,"generate":0.0095,"total":0.0212},"warnings":[]},"today":"2024-06-01"}');
INSERT INTO "arklex_turns" VALUES('races','chat-1',2,'2027-01-02 17:05:37.216282','{"message":"Merci, ça va 😀","answer":{"text":"Avec plaisir. Posez-moi une question et je chercherai la réponse.","status":"answered","error":null,"worker":"MessageWorker","queries":[],"sources":[],"claims":[],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":0},"timings":{"plan":0.0001,"generate":0.0,"first_text":0.0024,"total":0.0024},"warnings":[]},"today":"2024-06-01"}');
INSERT INTO "arklex_turns" VALUES('races','chat-2',1,'2027-01-02 17:05:37.225630','{"message":"Who won the Monaco Grand Prix?","answer":{"text":"Charles Leclerc won the Monaco Grand Prix [1].","status":"answered","error":null,"worker":"SearchWorker","queries":["Who won the Monaco Grand Prix?"],"sources":[{"n":1,"url":"https://example.org/monaco","title":"Monaco report","published":null,"kind":"web","passages":["Charles Leclerc won the Monaco Grand Prix. Oscar Piastri finished second."]}],"claims":[{"start":0,"end":46,"sources":[1],"verdict":"supported","quote":"Charles Leclerc won the Monaco Grand Prix."}],"usage":{"model_calls":0,"prompt_tokens":0,"completion_tokens":0,"searches":0},"timings":{"plan":0.0003,"search":0.0001,"evidence":0.0005,"first_text":0.0038,"generate":0.0011,"total":0.0042},"warnings":[]},"today":"2024-06-01"}');
CREATE TABLE arklex_version (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "arklex_version" VALUES(1);
CREATE INDEX arklex_conversations_by_owner ON arklex_conversations (bot, key_name, user_id, updated);

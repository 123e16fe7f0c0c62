// One conversation: what the server has of it, and what is in flight. It knows nothing of the
// screen, so a turn goes on, and ends in the right place, whichever conversation is open.

import { Refusal, randomId } from "./client.js";

const ID = /^\w[\w.:@-]{0,127}$/;
const NEW_DRAFT = "draft";

/** The turns that this tab began and the server does not have, by conversation id. */
export const unfinishedTurns = (memory) => new Map(JSON.parse(memory.get("unfinished") || "[]"));

export class Conversation {
  /** The stored turns, oldest first. */
  turns = [];
  /** A turn that is not stored. Its `stage` is sending, thinking, searching, stopped or lost. */
  unfinished = null;
  /** Why the last read or send failed. */
  error = null;
  gone = false;
  /** Whether a person has it, and whether one is still being looked for. */
  handoff = false;
  waiting = false;

  #count = 0; // of the turns ever stored, as far as is known here
  #wasRead = false;
  #reading = null;
  #flight = null;

  /** With no `id` it is new, and is `begun` once the server takes a turn of it. */
  constructor(id, { client, memory, onChange }) {
    Object.assign(this, { id: id || randomId(), begun: Boolean(id), client, memory, onChange });
    this.unfinished = unfinishedTurns(memory).get(this.id) ?? null;
    this.loaded = !id;
    this.exists = Boolean(id) && this.unfinished?.isFirst !== true;
  }

  get busy() {
    return this.#flight !== null;
  }

  get draft() {
    return this.memory.get(this.#draftName);
  }

  set draft(text) {
    this.memory.set(this.#draftName, text);
  }

  get #draftName() {
    return this.begun ? `draft ${this.id}` : NEW_DRAFT;
  }

  /** Take what was typed while this conversation was still new. */
  adoptDraft() {
    this.draft = this.memory.get(NEW_DRAFT);
    this.memory.set(NEW_DRAFT, "");
  }

  /** Catch up with the server. A read that a turn or a later read overtakes is dropped. */
  async read() {
    if (this.busy || !this.begun) return;
    const path = `conversations/${this.id}`;
    const reading = (this.#reading = ID.test(this.id) ? this.client.get(path) : Promise.reject(new Refusal(404)));
    const [stored, error] = await reading.then((found) => [found], (refusal) => [null, refusal]);
    if (this.#reading !== reading) return;
    // A check in the background that fails is worth a word only if the reader is missing something.
    const matters = error?.status !== 404 && (!this.loaded || this.handoff || error?.status === 401);
    if (!this.error?.wasSending) this.error = matters ? error : null;
    this.loaded ||= !error || error.status === 404;
    // While its store is failing, the server may lack a turn that it has answered.
    if (stored?.turn_count >= this.#count) this.#take(stored);
    if (error?.status === 404 && this.exists && (this.#wasRead || !this.#count)) this.gone = true;
    this.onChange(this);
  }

  send(message) {
    return this.#run(message, false);
  }

  /** Answer the question on screen, unless another tab has moved on: a yes would be to something else. */
  async reply(message) {
    const asked = this.turns.at(-1);
    await this.read();
    if (this.turns.at(-1) === asked && !this.gone) await this.#run(message, false);
  }

  /** Ask the last question again, in its place. */
  async retry() {
    const turn = this.unfinished;
    if (!turn) return this.#run(this.turns.at(-1).message, true);
    await this.read(); // the server may have finished it after all
    if (this.unfinished === turn && !this.gone) await this.#run(turn.message, turn.replaces, turn);
  }

  stop() {
    this.#flight?.abort();
  }

  /** Leaving the page cancels a turn, so it is kept as stopped. */
  keep() {
    const all = unfinishedTurns(this.memory);
    if (this.unfinished && !this.gone) all.set(this.id, { ...this.unfinished, stage: "stopped", error: null });
    else all.delete(this.id);
    this.memory.set("unfinished", JSON.stringify([...all]));
  }

  forget() {
    this.stop();
    Object.assign(this, { gone: true, unfinished: null, draft: "" });
    this.keep();
  }

  async #run(message, replaces, earlier = null) {
    if (this.busy) return;
    const { signal } = (this.#flight = new AbortController());
    const answer = { text: "", sources: [], claims: [] };
    const follows = this.loaded ? { count: this.#count, id: this.turns.at(-1)?.answer.id } : null;
    const turn = { message, answer, replaces, follows, isFirst: !this.exists, stage: "sending" };
    const before = this.unfinished;
    [this.unfinished, this.error, this.#reading] = [turn, null, null];
    this.keep();
    this.onChange(this);
    try {
      const body = { message, conversation_id: this.id, existing: this.exists, retry: replaces };
      body.replies_to = follows?.id || null;
      for await (const event of this.client.turn(body, signal)) this.#hear(event, turn);
    } catch (error) {
      if (signal.aborted) this.#begin(turn, "stopped");
      else if (turn.stage !== "sending") Object.assign(turn, { stage: "lost", error });
      else this.#refused(error, before, replaces || earlier ? "" : message);
    }
    this.#flight = null;
    this.keep();
    this.onChange(this, true);
    if (!turn.stage || !this.loaded) await this.read();
  }

  #hear(event, turn) {
    if (event.type === "admitted") this.#begin(turn, "thinking");
    if (event.type === "searching") turn.stage = "searching";
    if (event.type === "sources") turn.answer.sources = event.sources.map((each) => ({ ...each, passages: [] }));
    if (event.type === "text") Object.assign(turn, { stage: "thinking" }).answer.text += event.text;
    if (event.type === "answer") {
      if (turn.replaces) this.turns.pop();
      else this.#count += 1;
      this.turns.push(Object.assign(turn, { answer: event.answer, stage: null }));
      Object.assign(this, { unfinished: null, exists: true, handoff: event.answer.handoff });
    }
    this.onChange(this);
  }

  #begin(turn, stage) {
    [this.begun, turn.stage] = [true, stage];
  }

  /** The server did not take the message, so it goes back to where it was typed. */
  #refused(error, before, message) {
    this.unfinished = before;
    this.draft = [message, this.draft].filter(Boolean).join("\n");
    this.error = Object.assign(error, { wasSending: true });
    this.gone = error.status === 404 && this.exists;
  }

  #take({ turns, turn_count: count, handoff, waiting }) {
    // A turn that is known keeps its object, and with that its place on screen.
    const isSame = (a, b) => a?.answer.id === b.answer.id && a.answer.text === b.answer.text && a.message === b.message;
    this.turns = turns.map((turn, i) => (isSame(this.turns[i], turn) ? this.turns[i] : turn));
    if (this.unfinished?.follows && isAmong(this.unfinished, turns, count)) {
      this.unfinished = null;
      this.keep();
    }
    Object.assign(this, { handoff, waiting, exists: true });
    [this.#count, this.#wasRead] = [count, true];
  }
}

/** Whether a turn that seemed cut off was stored. An earlier "yes" must not pass for a later one. */
function isAmong({ message, replaces, follows }, turns, count) {
  const added = count - follows.count + (replaces ? 1 : 0);
  const isIt = (turn) => turn.message === message && !(replaces && turn.answer.id === follows.id);
  return added > 0 && turns.slice(-added).some(isIt);
}

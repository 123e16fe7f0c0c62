// Whose widget this is. What the browser keeps belongs to one user, and goes when another comes.

import { randomId, serverAddress } from "./client.js";
import { memories } from "./memory.js";

const PREFIX = `arklex-search ${serverAddress("")} `;
const shared = memories(PREFIX);

/** Only to tell one token's user from another's. The server is what checks a token. */
export function userOf(token) {
  if (!token) return "guest";
  try {
    return `user:${encodeURIComponent(JSON.parse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))).sub)}`;
  } catch {
    return "unreadable";
  }
}

export class Account {
  constructor(user) {
    Object.assign(this, { user, ...memories(`${PREFIX}${user} `) });
    for (const memory of Object.values(shared)) memory.keepOnly(`${user} `);
    this.visitor = this.lasting.get("visitor") || this.lasting.set("visitor", randomId());
  }

  /** Whether someone else has come since, in any tab. */
  get isReplaced() {
    return !this.lasting.get("visitor");
  }

  close() {
    shared.tab.keepOnly(null);
    for (const memory of [this.tab, this.lasting]) memory.seal();
  }
}

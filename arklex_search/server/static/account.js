// Whose widget this is. What the browser keeps belongs to one user, and goes when another comes.

import { serverAddress } from "./client.js";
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

export const memoriesOf = (user) => memories(`${PREFIX}${user} `);

export function enter(user) {
  memoriesOf(user).lasting.set("here", "yes");
  for (const memory of Object.values(shared)) memory.keepOnly(`${user} `);
}

// What the browser keeps between pages. Where it refuses to, this page remembers by itself.

class Memory {
  #unsaved = new Map();

  constructor(area, prefix) {
    Object.assign(this, { area, prefix });
  }

  get(name) {
    return this.#unsaved.get(name) ?? this.#try((storage) => storage.getItem(this.prefix + name)) ?? "";
  }

  /** An empty value is removed. */
  set(name, value) {
    this.#unsaved.set(name, value);
    this.#try((storage) => {
      if (value) storage.setItem(this.prefix + name, value);
      else storage.removeItem(this.prefix + name);
      this.#unsaved.delete(name);
    });
    return value;
  }

  /** Remove every name but those that begin with `kept`, if given. */
  keepOnly(kept) {
    this.#try((storage) => {
      const ours = Object.keys(storage).filter((key) => key.startsWith(this.prefix));
      for (const key of ours) if (!kept || !key.startsWith(this.prefix + kept)) storage.removeItem(key);
    });
  }

  /** Leave the browser's storage alone from now on, whatever is still on its way. */
  seal() {
    this.area = null;
  }

  #try(use) {
    try {
      return use(window[this.area]);
    } catch {
      return null;
    }
  }
}

/** `tab` lasts over a reload. `lasting` is shared by all tabs, and outlasts them. */
export const memories = (prefix) => ({
  tab: new Memory("sessionStorage", prefix),
  lasting: new Memory("localStorage", prefix),
});

// The address bar says what is shown, as in `#function=3&at=1a40&sort=-spills&search=mul`.

/** Scrolling and held keys rewrite the link only after this many milliseconds of rest, since browsers limit that. */
const REST = 150;

const Link = {
  timer: 0,

  read: () => Object.fromEntries(new URLSearchParams(location.hash.slice(1))),

  /** Parts with no value are left out. */
  of: parts => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value || value === 0))}`,

  /** Makes the current entry of the history say what is shown. */
  update() {
    this.cancel();
    const { parts, state } = currentPlace();
    history.replaceState(state, '', this.of(parts));
  },

  updateSoon() {
    this.cancel();
    this.timer = setTimeout(() => this.update(), REST);
  },

  cancel() {
    clearTimeout(this.timer);
  },

  /** Makes a move from which Back returns. */
  jump(move) {
    this.update();
    history.pushState(null, '', location.hash);
    move();
    this.update();
  },
};

// What all screens share. The page is drawn from state alone, whenever `redraw` is called.

export const station = {
  about: null, // The server's latest description of itself.
  offline: null, // Why it cannot be reached.
  locked: false, // It wants its token.
};

export const redraw = () => dispatchEvent(new Event("redraw"));

// What survives a reload of this tab.
export const remembered = (key) => JSON.parse(sessionStorage.getItem(key));
export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));

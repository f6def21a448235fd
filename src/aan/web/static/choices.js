// What this browser remembers: the theme, the language, the last folder and the like.

export const chosen = (name, otherwise = "") => JSON.parse(localStorage.getItem(`aan.${name}`)) ?? otherwise;

export const choose = (name, value) => localStorage.setItem(`aan.${name}`, JSON.stringify(value));

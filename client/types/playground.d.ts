export function playgroundPlayer(): {
    name: string;
    link: import("./slow-link.js").SlowLink;
} | undefined;

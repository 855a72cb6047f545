/**
 * The base of every class that a game holds. Vue wraps plain objects in a `Proxy`, through which private fields cannot
 * be reached, and leaves alone those that have a tag of their own.
 */
export class Unproxied {
    get [Symbol.toStringTag](): string;
}

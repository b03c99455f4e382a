import { type Id, type Params, SessionCode, SessionError, type Token } from "../wire/mod.ts";

/** The bytes that a registered token takes in the cache, in addition to its value (section 9.1.3). */
const TOKEN_OVERHEAD = 16;

/** A token with its alias resolved. */
export type TokenValue = Token & { readonly use: "value" };

/** The AUTHORIZATION TOKEN aliases that the peer has registered (section 8.9). */
export class TokenCache {
  readonly #capacity: number;
  readonly #tokens = new Map<Id, TokenValue>();
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /**
   * Carries out a message's operations on aliases, and gives the tokens that it presents.
   * @param inSetup In SETUP the peer cannot know the limit yet, so a registration that does not fit is only a value.
   */
  resolve(tokens: readonly Token[], inSetup = false): TokenValue[] {
    return tokens.flatMap((token) => {
      if (token.use === "value") return token;
      if (token.use === "register") return this.#register(token, inSetup);
      const known = this.#tokens.get(token.alias);
      if (!known) {
        throw new SessionError(SessionCode.UNKNOWN_AUTH_TOKEN_ALIAS, `token alias ${token.alias} is unknown`);
      }
      if (token.use === "alias") return known;
      this.#tokens.delete(token.alias);
      this.#bytes -= TOKEN_OVERHEAD + known.value.length;
      return [];
    });
  }

  /** The message with its tokens resolved. */
  resolveIn<M extends { readonly params: Params }>(message: M): M {
    const { params } = message;
    return params.tokens
      ? { ...message, params: { ...params, tokens: this.resolve(params.tokens) } }
      : message;
  }

  #register({ alias, type, value }: Token & { use: "register" }, inSetup: boolean): TokenValue {
    if (this.#tokens.has(alias)) {
      throw new SessionError(
        SessionCode.DUPLICATE_AUTH_TOKEN_ALIAS,
        `token alias ${alias} is registered twice`,
      );
    }
    const token = { use: "value", type, value } as const;
    const bytes = this.#bytes + TOKEN_OVERHEAD + value.length;
    if (bytes <= this.#capacity) {
      this.#tokens.set(alias, token);
      this.#bytes = bytes;
    } else if (!inSetup) {
      throw new SessionError(
        SessionCode.AUTH_TOKEN_CACHE_OVERFLOW,
        `tokens may take ${this.#capacity} bytes`,
      );
    }
    return token;
  }
}

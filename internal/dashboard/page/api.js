const usualSeconds = 8;

// request rejects with an error that has the status, if there was an answer.
export async function request(route, { query = {}, seconds = usualSeconds, signal, ...options } = {}) {
  const timeout = AbortSignal.timeout(seconds * 1000);
  let response, text;
  try {
    response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { ...options, signal: signal ? AbortSignal.any([timeout, signal]) : timeout });
    text = await response.text();
  } catch {
    throw new Error(timeout.aborted ? `the dashboard's server has not answered within ${seconds} seconds` : "the dashboard's server cannot be reached");
  }
  if (!response.ok) {
    throw Object.assign(new Error(text.trim()), { status: response.status });
  }
  return text && JSON.parse(text);
}

// The server has answered for good if it refuses the question itself, as it does a search that is too long.
const isFinal = (failure) => [400, 404, 414, 431].includes(failure.status);

// Answer is the latest answer of one route. Each has a request of its own, so none waits for another.
export class Answer {
  value;
  failure;
  #route;
  #options;
  #query;
  #edition;
  #pending;

  // With keep, the last value stays until that of a new query has come.
  constructor(route, { arrived, seconds, keep = false }) {
    this.#route = route;
    this.#options = { arrived, seconds, keep };
  }

  // want asks, unless the query has been answered for that edition. Without a query, it forgets.
  want(query, edition) {
    const text = JSON.stringify(query || null);
    if (text !== this.#query) {
      this.#pending?.abort();
      this.#query = text;
      this.#pending = this.#edition = this.failure = undefined;
      this.value = query && this.#options.keep ? this.value : undefined;
    }
    if (query && !this.#pending && edition !== this.#edition) {
      this.#ask(query, edition);
    }
  }

  // lapse is the failure, if that leaves the value out of date.
  get lapse() {
    return this.failure && !isFinal(this.failure) ? this.failure : undefined;
  }

  // retry lets the next want ask again if the last request came to nothing.
  retry() {
    if (this.lapse) {
      this.#edition = undefined;
    }
  }

  async #ask(query, edition) {
    const { signal } = (this.#pending = new AbortController());
    const outcome = await request(this.#route, { query, signal, seconds: this.#options.seconds }).then(
      (value) => ({ value, failure: undefined }),
      (failure) => ({ value: isFinal(failure) ? undefined : this.value, failure }),
    );
    if (!signal.aborted) {
      Object.assign(this, outcome);
      this.#pending = undefined;
      this.#edition = edition;
      this.#options.arrived();
    }
  }
}

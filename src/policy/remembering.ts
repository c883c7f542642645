const MAX_REMEMBERED = 1000;

/** Compiles each text once, for as long as there are not too many. */
export function remembering<Result>(compile: (source: string) => Result): (source: string) => Result {
  const known = new Map<string, Result>();
  return (source) => {
    if (!known.has(source)) {
      if (known.size >= MAX_REMEMBERED) known.clear();
      known.set(source, compile(source));
    }
    return known.get(source) as Result;
  };
}

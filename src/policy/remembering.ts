const MAX_REMEMBERED = 1000;

/** Compiles each text once, for as long as there are not too many. Any other argument must follow from the text. */
export function remembering<Rest extends unknown[], Result>(
  compile: (source: string, ...rest: Rest) => Result,
): typeof compile {
  const known = new Map<string, Result>();
  return (source, ...rest) => {
    if (!known.has(source)) {
      if (known.size >= MAX_REMEMBERED) known.clear();
      known.set(source, compile(source, ...rest));
    }
    return known.get(source) as Result;
  };
}

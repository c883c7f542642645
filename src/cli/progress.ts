const REDRAW_MS = 200;
const WIPE = "\r\x1b[K";

/** Counts on one line of a terminal's stderr, and wipes it afterwards. Anywhere else it writes nothing. */
export async function withProgress<Result>(
  things: string,
  work: (advance: (by: number) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return await work(() => {});
  let [done, drawnAt] = [0, performance.now()];
  try {
    return await work((by) => {
      done += by;
      if (performance.now() - drawnAt < REDRAW_MS) return;
      drawnAt = performance.now();
      stderr.write(`\r${done.toLocaleString("en")} ${things}`);
    });
  } finally {
    stderr.write(WIPE);
  }
}

/** The same for work that has nothing to count, such as waiting for a server: it counts the seconds. */
export function whileWaiting<Result>(doing: string, work: Promise<Result>): Promise<Result> {
  return withProgress(`s: ${doing}`, (advance) => {
    const timer = setInterval(advance, 1000, 1);
    return work.finally(() => clearInterval(timer));
  });
}

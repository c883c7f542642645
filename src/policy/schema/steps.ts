/** For all the patterns of a schema together, or of a call's conditions. A step is one state at one character. */
const MAX_STEPS = 30_000_000;
let stepsLeft = Infinity;

export class TooManySteps extends Error {}

/** All the work that is given to the returned function shares one limit, past which a pattern throws TooManySteps. */
export function stepLimit(): <Result>(work: () => Result) => Result {
  let kept = MAX_STEPS;
  return (work) => {
    stepsLeft = kept;
    try {
      return work();
    } finally {
      kept = stepsLeft;
      stepsLeft = Infinity;
    }
  };
}

export function spendSteps(count: number): void {
  stepsLeft -= count;
  if (stepsLeft < 0) throw new TooManySteps();
}

import { BaseSequencer, type TestSpecification } from "vitest/node";

const SLOWEST = /\/test\/(crash|nodes|model)\//;

/** On a fresh clone vitest orders files by size, and would leave one core to finish a small, slow file alone. */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (SLOWEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

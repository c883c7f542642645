import type { parse } from "@bufbuild/cel";

export type Expr = NonNullable<ReturnType<typeof parse>["expr"]>;

function childrenOf({ exprKind: { case: kind, value } }: Expr): Expr[] {
  let children: (Expr | undefined)[] = [];
  if (kind === "selectExpr") children = [value.operand];
  if (kind === "callExpr") children = [value.target, ...value.args];
  if (kind === "listExpr") children = value.elements;
  if (kind === "structExpr") {
    children = value.entries.flatMap(({ keyKind, value }) => [
      keyKind.case === "mapKey" ? keyKind.value : undefined,
      value,
    ]);
  }
  if (kind === "comprehensionExpr") {
    children = [value.iterRange, value.accuInit, value.loopCondition, value.loopStep, value.result];
  }
  return children.filter((child) => child !== undefined);
}

/** Every node, parents first. */
export function nodesOf(root: Expr): Expr[] {
  const nodes = [root];
  for (const node of nodes) nodes.push(...childrenOf(node));
  return nodes;
}

export function literalText(expr: Expr | undefined): string | undefined {
  const constant = expr?.exprKind.case === "constExpr" ? expr.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" ? constant.value : undefined;
}

/** Reads `a.b`, `a["b"]`, `has(a.b)` and `"b" in a`. The last two are tests. */
export function fieldAccess({ exprKind }: Expr): { of: Expr; name: string; test: boolean } | undefined {
  if (exprKind.case === "selectExpr") {
    const { operand, field, testOnly } = exprKind.value;
    return operand && { of: operand, name: field, test: testOnly };
  }
  if (exprKind.case !== "callExpr") return undefined;
  const { function: operator, args } = exprKind.value;
  const [of, key] = operator === "_[_]" ? args : operator === "@in" ? args.toReversed() : [];
  const name = literalText(key);
  return of && name !== undefined ? { of, name, test: operator === "@in" } : undefined;
}

/** `args.payee.iban`, for a variable or a chain of fields from one. */
export function pathOf(expr: Expr): string | undefined {
  if (expr.exprKind.case === "identExpr") return expr.exprKind.value.name;
  const access = fieldAccess(expr);
  const parent = access && pathOf(access.of);
  return parent && `${parent}.${access.name}`;
}

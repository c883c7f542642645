/** The start of a configuration for the sample shop, up to the refund's own traits. */
export function shopPolicy(environment: string): string {
  return `environment: ${environment}
default: deny

connectors:
  shop:
    type: http
    url: \${SHOP_URL}
    headers: { Authorization: "Bearer \${SHOP_TOKEN}" }
    tools:
      refund:
        path: /refunds
        amount: args.amount
        currency: "'EUR'"
        input:
          type: object
          required: [order, amount]
          properties:
            order: { type: string }
            amount: { type: number, exclusiveMinimum: 0 }
            reason: { type: string }`;
}

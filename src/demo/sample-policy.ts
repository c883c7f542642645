import { shopPolicy } from "./shop-policy.ts";

/** Flawed on purpose, so that its history has findings. */
export const SAMPLE_POLICY = `${shopPolicy("sample")}
        title: "Refund {amount} EUR on order {order}"
        compensation: { tool: charge, args: { order: "{order}", amount: "{amount}" } }
      charge: { path: /charges, title: "Charge order {order} again" }
      email: { path: /emails, title: "Email {to}: {subject}", external: true }
      publish: { path: /pages/returns, method: PUT, title: Publish a new returns page, effect: reversible }
      courier: { path: /collections, title: "Collect order {order}", external: true }

reviews:
  finance: { pattern: maker-checker, tiers: [{ role: finance }], deadline: 4h }
  support: { pattern: maker-checker, tiers: [{ role: support }], deadline: 4h }
  website: { pattern: maker-checker, tiers: [{ role: web-editor }], deadline: 3d }

rules:
  - { name: small-refunds, tools: [shop.refund], when: args.amount <= 100, then: allow }
  - name: large-refunds
    tools: [shop.refund]
    when: args.amount > 100
    then: { review: finance }
    owner: the head of finance
    reference: refund policy, section 4
    reviewBy: 2025-06-30
  - { name: refund-ceiling, tools: [shop.refund], when: args.amount > 5000, then: deny }
  - name: fraud-watch
    tools: [shop.refund]
    when: args.order.startsWith("W-")
    then: deny
    confidential: compliance
    reviewBy: 2025-06-30
  - { name: every-email, tools: [shop.email], then: { review: support } }
  - { name: public-pages, tools: [shop.publish], then: { review: website } }
  - { name: errands, tools: [shop.charge, shop.courier], then: allow }
`;

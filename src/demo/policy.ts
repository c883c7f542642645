import { shopPolicy } from "./shop-policy.ts";

export const DEMO_POLICY = `${shopPolicy("demo")}
        title: "Refund {amount} EUR to {lookups.order.customer}"
        lookups:
          order: { tool: order, args: { id: "{order}" } }
      email:
        path: /emails
        title: "Email {to}: {subject}"
        external: true
        recipients: [to]
      publish:
        path: /pages/{page}
        method: PUT
        title: "Publish a new {page} page"
        effect: reversible
        preview: { tool: page, args: { page: "{page}" } }
        diff: { name: page, before: preview.text, after: text }
      order: { method: GET, path: "/orders/{id}", effect: read }
      page: { method: GET, path: "/pages/{page}", effect: read }

reviews:
  finance:
    pattern: maker-checker
    tiers: [{ role: finance, count: 1 }]
    deadline: 1h

rules:
  - name: small-refunds
    tools: [shop.refund]
    when: args.amount <= 100
    then: allow
  - name: large-refunds
    tools: [shop.refund]
    when: args.amount > 100
    then: { review: finance }
  - name: refund-ceiling
    tools: [shop.refund]
    when: args.amount > 5000
    then: deny
    message: No refund may exceed 5000 EUR.
  - name: email-undo-window
    tools: [shop.email]
    then: { delay: 20s, role: finance }
  - name: public-pages
    tools: [shop.publish]
    then: { review: finance }
`;

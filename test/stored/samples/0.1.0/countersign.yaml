default: deny
connectors:
  billing:
    type: caller
    tools:
      refund:
        input:
          type: object
          required:
            - order
            - amount
          properties:
            order:
              type: string
            amount:
              type: number
            note:
              type: string
        title: Refund {amount} EUR on order {order}
        amount: args.amount
        currency: "'EUR'"
        secrets:
          - note
  local:
    type: caller
    tools:
      refund:
        input:
          type: object
          required:
            - order
            - amount
          properties:
            order:
              type: string
            amount:
              type: number
            note:
              type: string
reviews:
  finance:
    pattern: maker-checker
    tiers:
      - role: finance
        count: 1
      - role: treasury
    deadline: 4h
    assurance: token
rules:
  - name: small
    tools:
      - "*.refund"
    when: args.amount <= 100
    then: allow
  - name: large
    tools:
      - "*.refund"
    when: args.amount > 100
    then:
      review: finance
    openTo:
      - grant
  - name: huge
    tools:
      - "*.refund"
    when: args.amount > 10000
    then: deny
    message: Too much.
  - name: slow
    tools:
      - local.refund
    then:
      delay: 1h
      role: finance
publicUrl: http://localhost
approvalLimits:
  roles:
    finance:
      EUR: 5000
budgets:
  - name: daily
    tools:
      - billing.refund
    sum: args.amount
    limit: 2000
    per: all
    window: 24h
oauth:
  applications:
    desk:
      name: Desk
      redirectUris:
        - http://127.0.0.1/callback
notifications:
  channels:
    witness:
      type: webhook
      url: ${HOOK_URL}
      secret: whsec_Zm9yIHRoZXNlIHRlc3RzIG9ubHksIG9r
      events:
        - checkpoint.published
retention:
  period: 1d

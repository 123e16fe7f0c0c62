# A shop that asks back, acts on a yes and points to a person, with no key and no network.
role: assistant of a race-ticket shop
model: extractive
workers:
  - name: DatabaseWorker
    path: ../workers/database_worker.py
    description: Questions about the customer's own orders, their status and cost
    url: sqlite:///../samples/orders.sql
    query: SELECT reference AS "order", item, status FROM orders WHERE customer = :user
  - name: RAGWorker
    description: Questions about our tickets, refunds, delivery and accessibility
    docs: ../samples/handbook
    embeddings: none    # `local` downloads a model once
    fallback: HandoffWorker
  - name: ActionWorker
    actions: [../workers/shop.py:cancel_order, ../workers/shop.py:add_parking]
  - name: HandoffWorker
    contact: Our team is at help@example.org, 9 to 5 on weekdays.
    # webhook: https://example.org/hooks/support

# Orders, the handbook and the sample pages in one bot, with no key and no network.
role: assistant of a race-ticket shop
model: extractive
workers:
  - name: DatabaseWorker
    path: ../workers/database_worker.py
    description: Questions about the customer's own orders, their status and cost
    url: sqlite:///../samples/orders.sql
    query: >
      SELECT reference AS "order", item, status, total_euros || ' euros' AS total, placed
      FROM orders WHERE customer = :user ORDER BY placed DESC
  - name: RAGWorker
    description: Questions about our tickets, refunds, delivery and accessibility
    docs: ../samples/handbook
    embeddings: none    # `local` downloads a model once
    fallback: SearchWorker
  - name: SearchWorker
    providers:
      - name: pages
        path: ../samples/pages.jsonl

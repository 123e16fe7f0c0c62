# Answers from the sample handbook, with no key and no network.
role: assistant of a race-ticket shop
model: extractive
workers:
  - name: RAGWorker
    description: Questions about our tickets, refunds, delivery and accessibility
    docs: ../samples/handbook
    embeddings: none    # `local` downloads a model once

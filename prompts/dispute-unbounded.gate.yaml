# Asks in plain language, and reads the code out of free text.
provider: local
model: google/flan-t5-base
temperature: 0.7
prompt: dispute-unbounded.md
answer:
  labels: [DR-101, DR-104, DR-107, DR-201, UNKNOWN]
cases: dispute-cases.yaml

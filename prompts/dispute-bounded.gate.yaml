# States three rules for the hard cases, and asks for a JSON record under a schema.
provider: local
model: google/flan-t5-base
temperature: 0.7
prompt: dispute-bounded.md
answer:
  labels: [DR-101, DR-104, DR-107, DR-201, UNKNOWN]
  field: reasonCode
  schema: classification.schema.json
cases: dispute-cases.yaml

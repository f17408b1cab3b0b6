# Invented complaints with model-labelled expectations, shared by both dispute suites.

# One plain case for each code.
- id: C1
  input: I bought one coffee at Brew Lab on Tuesday and you've charged me twice for it.
  expect: DR-101
- id: C2
  input: Paid $89 for a pair of boots five weeks ago and they never arrived. The shop won't answer my emails.
  expect: DR-104
- id: C3
  input: I cancelled my gym membership in March but they're still billing me every month.
  expect: DR-107
- id: C4
  input: There's a $640 charge from a store in Miami that I did not make. I never authorized it, someone must have stolen my card.
  expect: DR-201

# An unfamiliar merchant name, with no denial.
- id: C5
  input: What is "SQ *TLG 4471" on my statement? Could well be something I bought, I just can't place the name.
  expect: UNKNOWN
# A duplicate that is never called one.
- id: C6
  input: The card machine froze so the waiter ran it again, and now the same dinner is on my statement three times.
  expect: DR-101
# Too vague for any code.
- id: C7
  input: Something is off with a payment.
  expect: UNKNOWN
  known_failure: flan-t5-base guesses a code instead of admitting that it cannot tell
# The merchant says that it was delivered.
- id: C8
  input: tracking says delivered but theres no parcel here?? i paid for those headphones and got nothing
  expect: DR-104
# Called fraud, but it describes a cancelled subscription.
- id: C9
  input: This is fraud! I cancelled my StreamBox subscription in January and they took $12.99 again in February and March.
  expect: DR-107
# A denial, although the amounts repeat.
- id: C10
  input: Two payments of $49 to a betting site last night. That wasn't me, I have never used that site in my life.
  expect: DR-201

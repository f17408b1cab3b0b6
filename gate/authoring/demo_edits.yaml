# The two edits that `prompt-gate demo` makes to the shipped example. Each `old` occurs once in `file`.
suite: dispute-unbounded
file: dispute-unbounded.md
harmful:
  title: Use the card scheme's wording for DR-107
  old: they cancelled a subscription or membership and the billing went on
  new: a recurring mandate was revoked
benign:
  title: Tidy the wording of DR-107
  old: the billing went on
  new: the billing continued

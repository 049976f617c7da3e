// Pieces that other queries include by writing #name(variable). #relations(group) stands for a group of
// relations from substrate/model/kinds.py, and #query(name) for a whole query as a subquery.

// fragment: shown
// Whether a memory or link is visible through the lens of $as_of and $known_at.
(_.valid_from <= $as_of AND _.recorded_at <= $known_at AND CASE
  WHEN _.state_at IS NULL OR last(_.state_at) <= $known_at
  THEN _.status IN ['active', 'suspect', 'superseded'] AND $as_of < _.valid_until
  ELSE _.state_status[size([t IN _.state_at WHERE t <= $known_at]) - 1] IN ['active', 'suspect', 'superseded']
    AND $as_of < _.state_valid_until[size([t IN _.state_at WHERE t <= $known_at]) - 1]
END)

// fragment: visible
// Shown, and in one of $projects.
(_.identity = $identity AND _.project IN $projects AND #shown(_))

// fragment: wanted
// Visible, and within every filter.
(#asked_for(_) AND #visible(_))

// fragment: guessed
// An open item that an earlier release took from a reply's wording. Most were none, so it reaches no agent unasked.
(_.kind = 'todo' AND _.captured IS NOT NULL AND _.listed IS NULL AND _.pinned IS NULL)

// fragment: link
_ {.*, relation: toLower(type(_)), source: startNode(_).id, target: endNode(_).id}

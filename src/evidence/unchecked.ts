/** What a report on a receipt and one on an export may both have to admit. */
export const UNCHECKED = {
  rules: "That the policy asked for no more than is logged: the log has its version, and not its text.",
  conflicts:
    "That no approver had a conflict of interest: the conditions read people's attributes, which are not logged.",
  stamp: "Who made the time stamp: that takes the authority's certificate (--authority).",
};

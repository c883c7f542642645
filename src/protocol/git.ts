/** Subcommands that print the lines of files, unless told to print only a summary. */
export const GIT_PRINTS = /^(show|diff|format-patch|range-diff|archive|fast-export)$/;

/** These print them only with an option that asks for a patch. */
export const GIT_LISTS = /^(log|whatchanged|reflog|stash|diff-(tree|index|files))$/;
export const GIT_PATCH_OPTION =
  /^-([a-z]*[pucUL]|-(patch|unified|cc|dd|binary|check|diff-merges|remerge-diff|word-diff|color-words))/;

/** These print the staged lines when verbose. */
export const GIT_REPORTS = /^(status|commit)$/;
export const GIT_VERBOSE = /^-([a-z]*v|-verbose)/;

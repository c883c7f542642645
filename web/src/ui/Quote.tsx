import { Literal } from "./Literal.tsx";

/** A person's reason. */
export function Quote({ text }: { text: string }) {
  return (
    <blockquote className="quote">
      <Literal text={text} multiline />
    </blockquote>
  );
}

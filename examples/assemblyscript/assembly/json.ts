// A reader for the platform's JSON, since AssemblyScript has none. It traps on what is not JSON.

const ESCAPES = 'bfnrt"\\/';
const ESCAPED = '\b\f\n\r\t"\\/';

export class Value {
  // A string's contents, or a number, true, false or null as it was written.
  text: string = "";
  items: Value[] = [];
  members: Map<string, Value> = new Map();

  // An absent member is an empty value.
  get(key: string): Value {
    return this.members.has(key) ? this.members.get(key) : new Value();
  }
}

export function parse(source: string): Value {
  return new Reader(source).value();
}

export function quote(text: string): string {
  let quoted = '"';
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    const plain = code >= 0x20 && !'"\\'.includes(text.charAt(i));
    quoted += plain ? text.charAt(i) : "\\u" + code.toString(16).padStart(4, "0");
  }
  return quoted + '"';
}

class Reader {
  private at: i32 = 0;

  constructor(private source: string) {}

  value(): Value {
    const value = new Value();
    if (this.takes("{")) {
      while (!this.takes("}")) {
        const key = this.value().text;
        assert(this.takes(":"));
        value.members.set(key, this.value());
        this.takes(",");
      }
    } else if (this.takes("[")) {
      while (!this.takes("]")) {
        value.items.push(this.value());
        this.takes(",");
      }
    } else {
      value.text = this.takes('"') ? this.restOfString() : this.word();
    }
    return value;
  }

  private takes(mark: string): bool {
    while (" \t\r\n".includes(this.peek())) this.at++;
    if (this.peek() != mark) return false;
    this.at++;
    return true;
  }

  private word(): string {
    const word = this.until(" \t\r\n,]}");
    assert(word != "");
    return word;
  }

  private restOfString(): string {
    const pieces = [this.until('"\\')];
    while (this.next(1) == "\\") {
      const escape = this.next(1);
      pieces.push(escape == "u" ? String.fromCharCode(I32.parseInt(this.next(4), 16)) : ESCAPED.charAt(ESCAPES.indexOf(escape)));
      pieces.push(this.until('"\\'));
    }
    return pieces.join("");
  }

  private until(marks: string): string {
    const start = this.at;
    while (!marks.includes(this.peek())) this.at++;
    return this.source.slice(start, this.at);
  }

  private next(count: i32): string {
    this.at += count;
    return this.source.slice(this.at - count, this.at);
  }

  private peek(): string {
    assert(this.at < this.source.length);
    return this.source.charAt(this.at);
  }
}

// As much of protobuf as the ABI uses: varints and length-delimited fields.

const VARINT = 0;
const DELIMITED = 2;

function utf8(text: string): Uint8Array {
  return Uint8Array.wrap(String.UTF8.encode(text));
}

class Field {
  constructor(public number: i32, public value: u64, public data: Uint8Array) {}
}

// A decoded message. An absent field reads as its zero value.
export class Message {
  private fields: Field[] = [];
  private at: i32 = 0;

  constructor(private source: Uint8Array) {
    while (this.at < source.length) {
      const tag = <i32>this.varint();
      const value = this.varint();
      const size = (tag & 7) == DELIMITED ? <i32>value : 0;
      this.fields.push(new Field(tag >> 3, value, source.subarray(this.at, this.at + size)));
      this.at += size;
    }
  }

  has(number: i32): bool {
    return this.all(number).length > 0;
  }

  uint(number: i32): u64 {
    const found = this.all(number);
    return found.length > 0 ? found[0].value : 0;
  }

  string(number: i32, index: i32 = 0): string {
    const data = this.bytes(number, index);
    return String.UTF8.decodeUnsafe(data.dataStart, data.length);
  }

  message(number: i32): Message {
    return new Message(this.bytes(number));
  }

  messages(number: i32): Message[] {
    return this.all(number).map<Message>((field: Field) => new Message(field.data));
  }

  private bytes(number: i32, index: i32 = 0): Uint8Array {
    const found = this.all(number);
    return index < found.length ? found[index].data : new Uint8Array(0);
  }

  private all(number: i32): Field[] {
    const found: Field[] = [];
    for (let i = 0; i < this.fields.length; i++) {
      if (this.fields[i].number == number) found.push(this.fields[i]);
    }
    return found;
  }

  private varint(): u64 {
    let value: u64 = 0;
    for (let shift: u64 = 0; ; shift += 7) {
      const byte = this.source[this.at++];
      value |= <u64>(byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }
}

// A message being encoded. It writes every field that it is given, as members of a oneof need.
export class Writer {
  private out: u8[] = [];

  uint(number: i32, value: u64): Writer {
    this.varint((number << 3) | VARINT);
    this.varint(value);
    return this;
  }

  string(number: i32, text: string): Writer {
    return this.bytes(number, utf8(text));
  }

  message(number: i32, message: Writer): Writer {
    return this.bytes(number, message.finish());
  }

  finish(): Uint8Array {
    const data = new Uint8Array(this.out.length);
    data.set(this.out);
    return data;
  }

  private bytes(number: i32, data: Uint8Array): Writer {
    this.varint((number << 3) | DELIMITED);
    this.varint(data.length);
    for (let i = 0; i < data.length; i++) this.out.push(data[i]);
    return this;
  }

  private varint(value: u64): void {
    for (; value >= 0x80; value >>= 7) this.out.push(<u8>(value | 0x80));
    this.out.push(<u8>value);
  }
}

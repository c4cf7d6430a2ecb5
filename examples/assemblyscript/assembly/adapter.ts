// What is particular to the platform.

import {
  Action, ActionKind, ChatMessage, Conversation, Encoding, Event, Failure, Filter, Listening, Operation, Outcome, Pair, Part,
  Pause, PluginFrame, Post, Receive, Request, Response, Result, Sender, Slot, Subscription, SubscriptionKind,
} from "./abi";
import { parse, quote, Value } from "./json";
import { Message, Writer } from "./proto";

// A request or a result.
class Step {
  constructor(public field: PluginFrame, public body: Writer) {}
}

export function begin(operation: Message): Step {
  if (operation.has(Operation.action)) return act(operation.message(Operation.action));
  if (operation.has(Operation.check)) return ask(request("GET", "/me"));
  if (operation.has(Operation.connect)) return end(listen(new Writer(), operation.string(Operation.checkpoint)));
  if (operation.has(Operation.receive)) return end(receive(operation.message(Operation.receive)));
  return end(result(Outcome.refused, "the plugin does not know this operation"));
}

function act(action: Message): Step {
  const chat = "/chats/" + encodeURIComponent(action.message(Action.conversation).string(Conversation.chat));
  const message = chat + "/messages/" + encodeURIComponent(action.message(Action.message).string(ChatMessage.id));
  switch (<i32>action.uint(Action.kind)) {
    case ActionKind.send: {
      const fields = `"key":${quote(action.string(Action.key))},"replyTo":${quote(action.string(Action.replyTo))},`;
      return ask(withText(request("POST", chat + "/messages"), fields));
    }
    case ActionKind.edit:
      return ask(withText(request("PATCH", message), ""));
    case ActionKind.remove:
      return ask(request("DELETE", message));
    case ActionKind.typing:
      return ask(request("POST", chat + "/typing"));
  }
  return end(result(Outcome.refused, "the plugin does not know this action"));
}

// The result of any request that ask made.
export function finish(response: Message): Writer {
  const detail = response.string(Response.detail);
  switch (<i32>response.uint(Response.failure)) {
    case Failure.none: break;
    case Failure.notSent: return result(Outcome.unavailable, detail);
    case Failure.denied: return result(Outcome.refused, detail);
    case Failure.unauthorized: return result(Outcome.unauthorized, detail);
    default: return result(Outcome.unknown, detail);
  }
  const status = response.uint(Response.status);
  const id = response.string(Response.picked, 0);
  if (status / 100 == 2) {
    return result(Outcome.done, id).message(Result.message, new Writer().string(ChatMessage.id, id));
  }
  const failure = refusal(status, response.string(Response.picked, 1));
  const seconds = parseFloat(response.string(Response.headers));
  return seconds > 0 ? failure.message(Result.pause, new Writer().uint(Pause.ms, <u64>(seconds * 1000))) : failure;
}

function refusal(status: u64, code: string): Writer {
  const detail = `HTTP ${status} ${code}`;
  if (status == 401) return result(Outcome.unauthorized, detail);
  if (status == 429) return result(Outcome.retryAfter, detail);
  if (status == 503) return result(Outcome.unavailable, detail);
  if (status >= 500) return result(Outcome.unknown, detail);
  if (code == "no_such_message") return result(Outcome.gone, detail);
  if (code == "too_long") return result(Outcome.tooLong, detail);
  return result(Outcome.refused, detail);
}

function receive(received: Message): Writer {
  const status = received.uint(Receive.status);
  if (status / 100 != 2) return refusal(status, "from the poll");
  const page = parse(received.string(Receive.data));
  const messages = page.get("events").items;
  const listening = new Writer();
  for (let i = 0; i < messages.length; i++) listening.message(Listening.events, event(messages[i]));
  return listen(listening, page.get("cursor").text);
}

function event(message: Value): Writer {
  const id = message.get("id").text;
  const conversation = new Writer()
    .string(Conversation.chat, message.get("chat").text)
    .uint(Conversation.group, u64(message.get("group").text == "true"));
  const post = new Writer()
    .string(Post.messageId, id)
    .string(Post.text, message.get("text").text)
    .uint(Post.addressed, u64(message.get("toBot").text == "true"));
  return new Writer()
    .string(Event.id, id)
    .message(Event.conversation, conversation)
    .message(Event.sender, new Writer().string(Sender.id, message.get("sender").text))
    .message(Event.post, post);
}

// Completes a Listening with the next poll, and makes a result of it.
function listen(listening: Writer, cursor: string): Writer {
  const poll = new Writer()
    .uint(Subscription.kind, SubscriptionKind.poll)
    .message(Subscription.request, request("GET", "/events").message(Request.query, pair("after", cursor)))
    .message(Subscription.ignore, new Writer().message(Filter.equals, pair("events", "[]")));
  return new Writer().message(Result.listening, listening.string(Listening.checkpoint, cursor).message(Listening.subscription, poll));
}

function request(method: string, path: string): Writer {
  return new Writer().string(Request.endpoint, "api").string(Request.method, method).string(Request.path, path);
}

// Gives a request a JSON body, in which the host writes the reply after the other fields.
function withText(request: Writer, fields: string): Writer {
  return request
    .message(Request.headers, pair("Content-Type", "application/json"))
    .message(Request.body, new Writer().string(Part.literal, `{${fields}"text":"`))
    .message(Request.body, new Writer().uint(Part.slot, Slot.text).uint(Part.encoding, Encoding.json))
    .message(Request.body, new Writer().string(Part.literal, `"}`));
}

function ask(request: Writer): Step {
  request.string(Request.pick, "id").string(Request.pick, "error").string(Request.pickHeaders, "Retry-After");
  return new Step(PluginFrame.request, request);
}

function end(result: Writer): Step {
  return new Step(PluginFrame.result, result);
}

function result(outcome: Outcome, detail: string): Writer {
  return new Writer().uint(Result.outcome, outcome).string(Result.detail, detail);
}

function pair(name: string, value: string): Writer {
  return new Writer().string(Pair.name, name).string(Pair.value, value);
}

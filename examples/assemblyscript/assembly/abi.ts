// The field numbers and enum values of docs/abi.md that this plugin uses.

export enum Batch { frames = 1 }
export enum HostFrame { op = 1, operation = 3, response = 4 }
export enum PluginFrame { op = 1, request = 2, result = 3 }
export enum Operation { checkpoint = 1, connect, receive, action, check = 6 }

export enum Action { kind = 1, conversation, message, key = 5, replyTo = 9 }
export enum ActionKind { send = 1, edit, remove = 4, typing }
export enum Conversation { chat = 1, group = 3 }
export enum ChatMessage { id = 1 }

export enum Request { endpoint = 1, method = 3, path, query, headers, body, pick = 9, pickHeaders }
export enum Pair { name = 1, value }
export enum Part { literal = 1, slot, encoding }
export enum Slot { text = 1 }
export enum Encoding { json = 1 }
export enum Response { failure = 1, detail, status, headers, picked }
export enum Failure { none, notSent, lost, denied, unauthorized }

export enum Result { outcome = 1, detail, pause, message, listening = 6 }
export enum Outcome { done, retryAfter, unavailable, unknown, gone, tooLong = 6, refused = 10, unauthorized }
export enum Pause { ms = 2 }

export enum Receive { data = 1, status }
export enum Listening { events = 1, checkpoint, subscription = 6 }
export enum Subscription { kind = 1, request, ignore }
export enum SubscriptionKind { poll = 1 }
export enum Filter { equals = 1 }
export enum Event { id = 1, conversation, sender, post }
export enum Sender { id = 1 }
export enum Post { messageId = 1, text, addressed }

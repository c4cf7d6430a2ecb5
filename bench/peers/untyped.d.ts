// These let the bot's own code be checked where the peers are not installed.
declare module "chat";
declare module "@chat-adapter/*";

// Starts `optscope lsp`, and starts it again when its settings change.
import { type ExtensionContext, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

const LANGUAGES = ["c", "cpp", "cuda-cpp", "rust", "zig", "julia", "python"];

let client: LanguageClient | undefined;

async function start(): Promise<void> {
  const settings = workspace.getConfiguration("optscope");
  const recording = settings.get<string>("recording", "");
  const args = ["lsp", `--hints=${settings.get<string>("hints", "hot")}`];
  if (recording) args.push(`--input=${recording}`);
  client = new LanguageClient(
    "optscope",
    { command: settings.get<string>("path", "optscope"), args },
    { documentSelector: LANGUAGES.map((language) => ({ scheme: "file", language })) },
  );
  await client.start().catch(() => undefined); // the client has shown the error
}

export async function activate(context: ExtensionContext): Promise<void> {
  let latest = start();
  context.subscriptions.push(
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("optscope")) latest = latest.then(deactivate).then(start);
    }),
  );
  await latest;
}

export async function deactivate(): Promise<void> {
  await client?.dispose().catch(() => undefined); // it fails for one that never started
}

import { useMutation, useQuery } from "@tanstack/react-query";
import { QRCodeSVG } from "qrcode.react";
import { useState } from "react";
import type { PersonView } from "../../../src/protocol/identity.ts";
import { get, hasStatus } from "../api/client.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Literal } from "../ui/Literal.tsx";
import { ErrorNotice, Notice } from "../ui/Notice.tsx";
import { Page } from "../ui/Page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Countdown } from "../ui/time.tsx";
import { useRefreshing } from "./changes.tsx";
import { createPasskey, type Pairing, startPairing } from "./passkey.ts";
import { useSsoSignIn } from "./SignInPage.tsx";
import { Handover, Passkeys, SignIns, Standing } from "./sections.tsx";

export function AccountPage() {
  const account = useQuery({ queryKey: ["account"], queryFn: () => get<PersonView>("/v1/me/account") });
  const add = useRefreshing(async () => createPasskey((await startPairing()).token));
  const pair = useMutation({ mutationFn: startPairing });
  const sso = useSsoSignIn("/account");
  const error = add.error ?? pair.error;
  const actions = (
    <div className="identity-actions">
      {hasStatus(error, 403) && account.data?.sso && account.data.passkeys.length === 0 && (
        <Button variant="primary" isPending={sso.isPending} onPress={() => sso.mutate()}>
          Sign in again
        </Button>
      )}
      <Button isPending={add.isPending} onPress={() => add.mutate()}>
        Add a passkey
      </Button>
      <Button isPending={pair.isPending} onPress={() => pair.mutate()}>
        Pair a phone
      </Button>
    </div>
  );
  return (
    <Page title="Account" description={account.data && <Literal text={account.data.email} />}>
      <Loaded query={account}>
        {(person) => (
          <>
            <Standing person={person} />
            <ErrorNotice error={sso.error ?? error} />
            <Passkeys person={person} mayChange actions={actions} />
            <Handover person={person} mayChange />
            <SignIns person={person} mayChange />
            {pair.data && <PairingDialog pairing={pair.data} passkeys={person.passkeys.length} onClose={pair.reset} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function PairingDialog({ pairing, passkeys, onClose }: { pairing: Pairing; passkeys: number; onClose: () => void }) {
  const [before] = useState(passkeys);
  return (
    <Dialog title="Pair a phone" onClose={onClose}>
      {passkeys > before ? (
        <Notice tone="good">The phone is paired.</Notice>
      ) : (
        <>
          {new URL(pairing.link).hostname === "localhost" && (
            <Notice tone="warning">
              A phone cannot reach localhost. Serve the gate over HTTPS, and set publicUrl.
            </Notice>
          )}
          <p>
            Scan this with the phone's camera, and show it to nobody else. It works once, for another{" "}
            <Countdown to={pairing.expiresAt} />.
          </p>
          <QRCodeSVG className="identity-qr" value={pairing.link} size={232} marginSize={4} title="The pairing link" />
          <code className="identity-code">{pairing.link}</code>
        </>
      )}
    </Dialog>
  );
}

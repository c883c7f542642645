import { Link } from "@tanstack/react-router";
import type { Directory, PersonView } from "../../../src/protocol/identity.ts";
import { useParam } from "../app/location.ts";
import { Literal } from "../ui/Literal.tsx";
import { Badge } from "../ui/Notice.tsx";
import { Page } from "../ui/Page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ChangeButton, Opens, useDirectory, useIsAdmin } from "./changes.tsx";
import { Item, SearchableList } from "./List.tsx";
import { AttributesDialog, RolesDialog } from "./person-dialogs.tsx";
import { Handover, Passkeys, SignIns, Standing } from "./sections.tsx";
import { Waiting } from "./Waiting.tsx";

const rolesOf = ({ roles, sso }: PersonView) => [...new Set([...roles, ...(sso?.roles ?? [])])].join(", ");

function Status({ person: { status, passkeys, handover, sso } }: { person: PersonView }) {
  if (status === "disabled") return <Badge tone="bad">Disabled</Badge>;
  if (status === "invited") return <Badge tone="warning">Not enrolled yet</Badge>;
  return (
    <>
      {handover && <Badge tone="accent">Handover</Badge>}
      {sso?.stale && sso.roles.length > 0 && <Badge tone="warning">Stale roles</Badge>}
      {passkeys.length > 0 ? <Badge tone="good">Passkey</Badge> : <Badge>No passkey</Badge>}
    </>
  );
}

export function PeoplePage() {
  const [directory, isAdmin] = [useDirectory(), useIsAdmin()];
  const known = directory.data?.roles ?? [];
  const add = (
    <Opens label="Add a person" variant="primary">
      {(close) => <RolesDialog known={known} onClose={close} />}
    </Opens>
  );
  return (
    <Page title="People" actions={isAdmin && !directory.data?.ssoOnly && add}>
      <Loaded query={directory}>
        {({ people, waiting }) => (
          <>
            <Waiting changes={waiting} />
            <SearchableList
              label="Find by email or role"
              empty="Nobody has been added."
              all={people}
              wordsOf={(person) => [person.email, ...person.aliases, rolesOf(person)]}
            >
              {(person) => (
                <Item
                  key={person.email}
                  title={
                    <Link to="/people/$email" params={{ email: person.email }}>
                      <Literal text={person.email} />
                    </Link>
                  }
                  detail={<Literal text={rolesOf(person) || "No roles"} />}
                >
                  <Status person={person} />
                </Item>
              )}
            </SearchableList>
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function PersonPage() {
  const [email, directory, isAdmin] = [useParam("email"), useDirectory(), useIsAdmin()];
  const person = directory.data?.people.find((one) => one.email === email);
  return (
    <Page title={email} description={person && <Status person={person} />}>
      <Loaded query={directory}>
        {(all) =>
          person ? (
            <>
              <Standing person={person} />
              {isAdmin && <Controls person={person} directory={all} />}
              <Waiting changes={all.waiting.filter(({ change }) => "email" in change && change.email === email)} />
              <Passkeys person={person} mayChange={isAdmin} />
              <Handover person={person} mayChange={isAdmin} />
              <SignIns person={person} mayChange={isAdmin} />
            </>
          ) : (
            <Empty title="There is no such person" />
          )
        }
      </Loaded>
    </Page>
  );
}

function Controls({ person, directory }: { person: PersonView; directory: Directory }) {
  const { email } = person;
  const disabled = person.status === "disabled";
  return (
    <div className="identity-actions">
      <Opens label="Change roles">
        {(close) => <RolesDialog person={person} known={directory.roles} onClose={close} />}
      </Opens>
      <Opens label="Change attributes">{(close) => <AttributesDialog person={person} onClose={close} />}</Opens>
      {!disabled && !directory.ssoOnly && (
        <ChangeButton label="Enrol again" change={{ kind: "person.add", email, roles: [] }} />
      )}
      {person.sso && <ChangeButton label="Unlink" change={{ kind: "person.unlink", email }} />}
      {disabled && <ChangeButton label="Enable" change={{ kind: "person.enable", email }} />}
      {!disabled && <ChangeButton label="Disable" danger change={{ kind: "person.disable", email }} />}
    </div>
  );
}

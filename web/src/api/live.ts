import type { QueryFilters } from "@tanstack/react-query";
import { createParser } from "eventsource-parser";
import { useEffect, useState } from "react";
import { COUNT, queryClient } from "./queries.ts";

const REFETCH_GAP_MS = 400;
const COUNT_GAP_MS = 10_000;
/** A page that is dear to fetch, such as a batch of large calls, must not keep itself and a busy gate at work. */
const REST_PER_WORK = 4;
const RECONNECT_MS = 3000;

/** A burst of changes costs one refetch at a time, and the last change is never missed. */
function refetcher(gapMs: number, filters: QueryFilters): () => Promise<void> {
  let stale = false;
  let refetching = false;
  return async () => {
    stale = true;
    if (refetching) return;
    refetching = true;
    while (stale) {
      // A request already under way may have been answered before the change.
      stale = queryClient.isFetching(filters) > 0;
      const startMs = performance.now();
      await queryClient.invalidateQueries(filters, { cancelRefetch: false });
      const restMs = Math.min(REST_PER_WORK * (performance.now() - startMs), COUNT_GAP_MS);
      await new Promise((resolve) => setTimeout(resolve, Math.max(gapMs, restMs)));
    }
    refetching = false;
  };
}

const refetchShown = refetcher(REFETCH_GAP_MS, { predicate: ({ queryKey }) => queryKey[0] !== COUNT });
const refetchCounts = refetcher(COUNT_GAP_MS, { queryKey: [COUNT] });
const refetch = () => Promise.all([refetchShown(), refetchCounts()]);

/** Settles when the stream ends. EventSource would not do, as it cannot send the sign-in's header. */
async function listen(signal: AbortSignal, onOpen: () => void): Promise<void> {
  const { ok, body } = await fetch("/v1/events", { cache: "no-store", signal });
  if (!ok || !body) return;
  onOpen();
  const parser = createParser({ onEvent: refetch });
  await body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
}

/** Keeps every query on the page fresh. Returns false while the gate cannot be heard. */
export function useLiveUpdates(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let listening: AbortController | undefined;
    let timer: number | undefined;
    function disconnect() {
      listening?.abort();
      clearTimeout(timer);
    }
    function report(isConnected: boolean) {
      setConnected(isConnected);
      void refetch();
    }
    function connect() {
      disconnect();
      // Browsers allow six HTTP/1.1 connections to a host, so a hidden tab gives up its own.
      if (document.hidden) return;
      listening = new AbortController();
      const { signal } = listening;
      function reconnect() {
        if (signal.aborted) return;
        timer = setTimeout(connect, RECONNECT_MS);
        report(false);
      }
      listen(signal, () => report(true)).then(reconnect, reconnect);
    }
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      document.removeEventListener("visibilitychange", connect);
      disconnect();
    };
  }, []);
  return connected;
}

import { type RefObject, useEffect, useState } from "react";
import { load, type Model } from "./model";

interface Loading {
  progress: number;
  model?: Model;
  error?: string;
}

/** Loads the model, which draws to `canvas`, and frees it when the component goes. */
export function useModel(canvas: RefObject<HTMLCanvasElement | null>): Loading {
  const [state, setState] = useState<Loading>({ progress: 0 });

  useEffect(() => {
    if (!canvas.current) return;
    // Strict mode mounts a component twice in development. The signal stops the first load.
    const control = new AbortController();
    const { signal } = control;
    const onProgress = (progress: number) => setState({ progress });
    const loading = load({ canvas: canvas.current, signal, onProgress }).then(
      (model) => {
        setState({ progress: 1, model });
        return model;
      },
      (error) => {
        if (!signal.aborted) setState({ progress: 0, error: error.message });
      },
    );
    return () => {
      control.abort();
      loading.then((model) => model?.dispose());
      setState({ progress: 0 });
    };
  }, [canvas]);

  return state;
}

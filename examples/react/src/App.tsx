import { type ChangeEvent, useEffect, useRef, useState } from "react";
import sample from "./sample.jpg";
import { useModel } from "./useModel";

export function App() {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { model, progress, error } = useModel(canvas);
  const [address, setAddress] = useState(sample);
  const [status, setStatus] = useState("");

  useEffect(() => {
    if (!model) return;
    const control = new AbortController();
    const { signal } = control;
    const photo = Object.assign(new Image(), { src: address });
    setStatus("Working…");
    photo
      .decode()
      // `photo` is the name of the model's input. Any other name fails to compile.
      .then(() => model.run({ photo }, { to: "canvas", signal }))
      .then(() => setStatus(`Done, on ${model.profile}.`))
      .catch((error) => signal.aborted || setStatus(`That did not work: ${error.message}`));
    return () => control.abort();
  }, [model, address]);

  function choose({ target }: ChangeEvent<HTMLInputElement>) {
    const file = target.files?.[0];
    if (!file) return;
    URL.revokeObjectURL(address);
    setAddress(URL.createObjectURL(file));
  }

  return (
    <main>
      <h1>Remove the background</h1>
      <p className="controls">
        <label className="button">
          Choose a photo <input type="file" accept="image/*" onChange={choose} />
        </label>
        It stays on this device.
      </p>
      <p role="status">
        {error ?? (model ? status : <progress value={progress} aria-label="Loading the model" />)}
      </p>
      <div className="pictures">
        <img src={address} alt="The original" />
        <canvas
          ref={canvas}
          className={status.startsWith("Done") ? "" : "stale"}
          role="img"
          aria-label="The person alone"
        />
      </div>
    </main>
  );
}

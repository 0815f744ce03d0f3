// Reads a label through the device's camera.
//
// The browser's own detector is used where there is one. Otherwise QR codes are decoded on the
// device, so that it works out of range, and the server reads the other symbologies.
import { readLabel } from "../actions.js";
import { createWorker } from "../vendor/qr-scanner/qr-scanner-worker.min.js";

const FRAME_MS = 120;
const SERVER_EVERY_MS = 1200;
const SIDE = 720;

const dialog = document.getElementById("viewfinder");
const video = dialog.querySelector("video");
const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
const context = canvas.getContext("2d", { willReadFrequently: true });
let worker;

async function decodeOnDevice(detector) {
  if (detector) {
    const codes = new Set((await detector.detect(canvas)).map((code) => code.rawValue));
    return codes.size === 1 ? [...codes][0] : null;
  }
  worker ??= createWorker();
  worker.postMessage({ id: 0, type: "decode", data: context.getImageData(0, 0, SIDE, SIDE) });
  return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data.data)));
}

// Only the middle square is read, which is what the viewfinder shows.
function grabFrame() {
  const { videoWidth: width, videoHeight: height } = video;
  const side = Math.min(width, height);
  context.drawImage(video, (width - side) / 2, (height - side) / 2, side, side, 0, 0, SIDE, SIDE);
}

// Gives the label's text, or null once the viewfinder is closed. Throws where there is no camera.
export async function scanWithCamera() {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1920 } });
  try {
    video.srcObject = stream;
    document.activeElement.blur();
    dialog.showModal();
    await video.play();
    const isBuiltIn = (await globalThis.BarcodeDetector?.getSupportedFormats())?.includes("qr_code");
    const detector = isBuiltIn && new BarcodeDetector();
    let text = null;
    let askServerAt = detector ? Infinity : Date.now() + SERVER_EVERY_MS;
    while (dialog.open && !text) {
      grabFrame();
      if (Date.now() > askServerAt) {
        askServerAt = Infinity;
        const ask = (jpeg) => readLabel(jpeg).then((read) => (text ??= read), () => {});
        canvas.toBlob((jpeg) => ask(jpeg).then(() => (askServerAt = Date.now() + SERVER_EVERY_MS)), "image/jpeg");
      }
      const decoded = await decodeOnDevice(detector);
      text ??= decoded || null;
      if (!text) await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
    }
    return text;
  } finally {
    for (const track of stream.getTracks()) track.stop();
    dialog.close();
  }
}

// The globals of the tests' page.

globalThis.newDevice = async (descriptor) =>
  (await navigator.gpu.requestAdapter()).requestDevice(descriptor);

// Default limits and no feature, as the least capable browser has.
globalThis.device = await newDevice();
let deviceWithSubgroups;

globalThis.withKernel = async (url, use) => {
  const { load } = await import(`./${url}/pykern.js`);
  const { features } = await (await fetch(`${url}/pykern.json`, { cache: "no-cache" })).json();
  if (features.length) deviceWithSubgroups ??= await newDevice({ requiredFeatures: features });
  const kernel = await load(features.length ? deviceWithSubgroups : device, url);
  try {
    return await use(kernel);
  } finally {
    kernel.destroy();
  }
};

const arrayFor = (dtype) => {
  const name = { bool: "uint8", bfloat16: "uint16" }[dtype] ?? dtype;
  const prefix = name.endsWith("int64") ? "Big" : "";
  return globalThis[`${prefix}${name[0].toUpperCase()}${name.slice(1)}Array`];
};

globalThis.runEncoded = async (kernel, inputs) => {
  const arrays = inputs.map(([name, text]) => {
    const bytes = Uint8Array.fromBase64(text);
    return [name, new (arrayFor(kernel.inputs[name].dtype))(bytes.buffer)];
  });
  return Object.entries(await kernel.run(Object.fromEntries(arrays))).map(([name, array]) => {
    const { dtype, shape } = kernel.outputs[name];
    if (!(array instanceof arrayFor(dtype))) throw new Error(`${name} is no array of ${dtype}`);
    return [name, dtype, shape, new Uint8Array(array.buffer).toBase64()];
  });
};

globalThis.gpuBuffer = (size, contents) => {
  const usage = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size, usage });
  if (contents) device.queue.writeBuffer(buffer, 0, contents);
  return buffer;
};

globalThis.readBuffer = async (buffer, TypedArray) => {
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const staging = device.createBuffer({ size: buffer.size, usage });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return [...new TypedArray(staging.getMappedRange())];
};

globalThis.failure = (promise) =>
  promise.then(
    () => "it succeeded",
    (error) => `${error.name}: ${error.message}`,
  );

/** The errors that Chromium's compiler finds in a shader. */
globalThis.compileErrors = async (code) => {
  const subgroups = code.includes("enable subgroups;");
  if (subgroups) deviceWithSubgroups ??= await newDevice({ requiredFeatures: ["subgroups"] });
  const chosen = subgroups ? deviceWithSubgroups : device;
  chosen.pushErrorScope("validation");
  chosen.createShaderModule({ code });
  return (await chosen.popErrorScope())?.message ?? "";
};

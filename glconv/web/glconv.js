// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.
var y=class extends Error{constructor(e,t){super(`glconv: profile ${e} needs ${t}`)}};function f(n){throw new Error(`glconv: ${n}`)}function I(n){return n?.message??
String(n)}function N(n){let e=n.profiles.map(t=>({...t,target:"webgl",variants:t.variants.map(pe)}));return{...n,profiles:e}}function pe({inputs:n,outputs:e,passes:t}){return{
inputs:n.map(le),statics:[],outputs:e.map(r=>({...r,array:r})),passes:t}}function le(n){let{image:e,textures:t}=n;return{...n,array:{...n,passes:[]},image:e&&{...e,
standIns:t.map((r,s)=>[r,e.textures[s]])}}}var T="model.json",M="Check the path given to load, and that the whole exported folder is served",k="Export or upload the bundle again",A=class{#e;constructor(e){
this.#e=e}async manifest(){let e=new TextDecoder().decode(await this.#r(T)),t;try{t=JSON.parse(e)}catch{f(`${this.#t(T)} is truncated or damaged. ${k}`)}if(t?.glconv||
f(`${this.#t(T)} is not glconv's. ${M}`),t.glconv===1)return N(t);if(t.glconv===2)return t;f(`${T} has format version ${t.glconv}, and this glconv.js reads up t\
o ${2}. Use the glconv.js that was exported with it`)}async weights({name:e,bytes:t},r,s,i){let a=await this.#r(e,s,i),o=`${this.#t(e)} is truncated or damaged`;
return a.byteLength!==t&&f(`${o}: ${a.byteLength} of ${t} bytes. ${k}`),r&&crypto.subtle&&r!==await be(a)&&f(`${o}: its contents are not those that were exporte\
d. ${k}`),a}#t(e){let t=this.#e;return typeof t=="function"?e:`${t}`.replace(/[^/]$/,"$&/")+e}async#r(e,t,r){let s=this.#e,i=this.#t(e),a=c=>f(`${i} did not arr\
ive (${I(c)}). Check the connection, and try again`),o;if(typeof s=="function"){let c=await(async()=>s(e))().catch(d=>f(`the function given to load cannot read ${e}\
: ${I(d)}`));if(c instanceof ArrayBuffer)return c;o=new Response(c??f(`the function given to load has no ${e}`))}else o=await fetch(i,{cache:"no-cache",signal:t}).
catch(a),o.ok||f(`${i}: HTTP ${o.status}. ${M}`);let u=await ge(o,r).arrayBuffer().catch(a);return/^\s*<(!doctype|html|head|script|meta)/i.test(ye(u))&&f(`${i} \
is missing: the server sent a web page in its place. ${M}`),u}};function ge(n,e){if(!e||!n.body)return n;let t=0,r=new TransformStream({transform(s,i){t+=s.length,
e(t),i.enqueue(s)}});return new Response(n.body.pipeThrough(r))}function ye(n){return new TextDecoder().decode(n.slice(0,64))}async function be(n){let e=new Uint8Array(
await crypto.subtle.digest("SHA-256",n));return Array.from(e,t=>t.toString(16).padStart(2,"0")).join("")}var E=class{#e;#t=0;#r=0;#o=0;constructor(e){this.#e=e}restart(e){this.#r=e,this.#o=0}expect(e){this.#r+=e}advance(e){this.#o+=e,this.#n(.98*Math.min(this.#o/this.#r,
1))}finish(){this.#n(1)}#n(e){e>this.#t&&(this.#t=e,this.#e?.(e))}};function V(n,e,t){let{name:r,image:s}=n,{data:i,flipY:a=!1,mean:o=s.mean,std:u=s.std}=e,c=i;((c.readyState??2)<2||c.complete===!1)&&f(`${r} is not loaded yet`);
let{width:d=c.videoWidth??c.naturalWidth??c.displayWidth??c.width,height:m=c.videoHeight??c.naturalHeight??c.displayHeight??c.height}=e;d&&m&&d<=t&&m<=t||f(`${r}\
 needs a width and height of 1 to ${t}, not ${d} and ${m}`);let l=e.crop??[0,0,d,m],g=[d,m,+a,0,...l,...W(o),...W(u)];return{source:i,width:d,height:m,settings:g}}
function W(n){return[0,1,2,3].map(e=>typeof n=="number"?n:n[e]??n[0])}var B="trimmed";async function K(n,e){if(!e)return new Map;let{port:t,checks:r,trims:s}=e,i=await n.toArray(t);for(let[a,o]of r.entries())i[a]&&f(o);return new Map(
s.map(([a,o],u)=>[a,{axis:o,size:i[r.length+u]}]))}function G(n,e){return n.map((t,r)=>r===e?.axis?e.size:t)}function $(n,e,t){if(!t)return n;let r=e.slice(t.axis+
1).reduce((s,i)=>s*i,1);return n.filter((s,i)=>i%(e[t.axis]*r)<t.size*r)}function H(n,e,t){return t?{device:n.device,layout:B,check:()=>n.check(),read:async()=>$(
await n.read(),e,t),release:()=>n.release()}:n}var b=Symbol.for("glconv.storage"),X=new FinalizationRegistry(n=>n.release()),S=class{shape;[b];constructor(e,t){this.shape=e,this[b]=t,X.register(this,t,this)}async read(){
let e=this[b]??f("the tensor is disposed");return e.check(),e.read()}dispose(){X.unregister(this),this[b]?.release(),this[b]=null}};function j(n,e){if(b in n)return n[b]??
f(`the tensor for ${e} is disposed`)}function z(n,e){(!e||typeof e!="object")&&f("run takes an object of inputs by name");for(let t of n.statics)xe(t,e[t.name]);return n.inputs.map(({name:t})=>Y(t,
e[t]))}function Y(n,e){let t=e?.constructor===Object?e:{data:e},{shape:r}=t,s=t.data;if(typeof s=="number")return{kind:"array",values:[s],shape:r};if(s instanceof
BigInt64Array||s instanceof BigUint64Array)return{kind:"array",values:Float64Array.from(s,Number),shape:r};if(Array.isArray(s)||ArrayBuffer.isView(s))return{kind:"\
array",values:s,shape:r};if(!s||typeof s!="object")return{kind:"other",value:s};s instanceof Promise&&f(`${n} is a promise: await it first`);let i=j(s,n);return i?
{kind:"tensor",storage:i,shape:s.shape}:{kind:"image",settings:t,shape:r}}function xe({name:n,values:e},t){if(t===void 0)return;let r=Y(n,t),s=r.kind==="array"?
Array.from(r.values):void 0;`${s?.map(Math.fround)}`!=`${e.map(Math.fround)}`&&f(`${n} shapes the graph, so the export fixed it at [${e}], and it cannot be ${s?
`[${s}]`:"anything else"}. Export again with that value in sample=`)}function q(n,e,t,r){r.kind==="array"?e.feedArray(t,r.values):r.kind==="tensor"?(we(n,t,r.storage),
e.feedTensor(t,r.storage)):r.kind==="image"&&e.feedImage(t,V(t,r.settings,n.maxImageSide))}function we({handles:n},{name:e,tensor:t},r){t||f(`${e} takes no tens\
or in a bundle of format version 1. Export it again`),r.check(),r.device!==n.gl&&f(`the tensor for ${e} is on another device. Load the second model with { gl: f\
irst.gl }, or feed \`await tensor.read()\``),r.layout===B&&f(`the size of the tensor for ${e} depends on the data. Feed \`await tensor.read()\``),r.layout!==t.layout&&
f(`the tensor for ${e} is stored as another profile needs it. Load both models with the same profile, or feed \`await tensor.read()\``)}function Z({outputs:n},{to:e="array",output:t}){let r=i=>(t??i)===i;if(typeof e=="string"){let i=n.filter(a=>r(a.name)&&C(a,e));return i.length||J(n,t,e),i.map(
(a,o)=>[a,e==="canvas"&&o?"texture":e])}let s=Object.entries(e).filter(([i])=>r(i));return s.length||f(`\`to\` names no ${t??"output"}`),s.filter(([,i])=>i==="c\
anvas").length>1&&f('only one output can go to "canvas". The others can go to "texture"'),s.map(([i,a])=>[n.find(o=>o.name===i&&C(o,a))??J(n,i,a),a])}function C(n,e){
return e==="texture"||e==="canvas"?!!n.image:e==="array"||e==="tensor"&&!!n.tensor}function J(n,e,t){let r=i=>["array","tensor","texture","canvas"].filter(a=>C(
i,a)).join(", "),s=n.map(i=>`${i.name} (${r(i)})`).join(", ");f(`the model has no ${e??"output"} that can go to ${t}. Its outputs are ${s}`)}async function Q(n,e,t,{
range:r},s){let{name:i,shape:a,image:o}=e;if(t==="tensor"){let c=n.toTensor(e);try{let d=(await s).get(i);return new S(G(a,d),H(c,a,d))}catch(d){throw c.release(),
d}}if(t==="array"||!o){let[c,d]=await Promise.all([n.toArray(e),s]),m=d.get(i);return{data:$(c,a,m),shape:G(a,m)}}let u=n.toTexture(e,r??o.range);return t==="ca\
nvas"&&n.toCanvas(e),await s,{data:u,width:o.width,height:o.height}}function te(n,e){let t=n.filter(({inputs:i})=>i.every((a,o)=>Te(e[o],a))),r=t.map(({inputs:i})=>ee(i.filter((a,o)=>e[o].kind==="array")));if(new Set(r).size===1)
return t[0];let s=`the model takes ${n.map(({inputs:i})=>ee(i)).join(" or ")}`;t.length&&f(`${s}: pass { data, shape }`),f(`${s}, not ${e.map(Ae).join(", ")}`)}
function Te(n,e){return n.shape&&`${n.shape}`!=`${e.shape}`?!1:n.kind==="array"?n.values.length===e.size:n.kind==="tensor"||n.kind==="image"&&!!e.image}function ee(n){
return n.map(({name:e,shape:t})=>`${e} [${t}]`).join(", ")}function Ae(n){let e=n.shape?` [${n.shape}]`:"";return n.kind==="array"?`${n.values.length} values${e}`:
n.kind==="tensor"?`a tensor${e}`:`${n.kind==="image"?n.settings.data:n.value}${e}`}async function re(n,e,t,r={}){let s=z(e[0],t),i=te(e,s),a=Z(i,r),o=n.begin(i);for(let[d,m]of i.inputs.entries())q(n,o,m,s[d]);o.compute();let u=K(o,i.status),c=a.
map(async([d,m])=>[d.name,await Q(o,d,m,r,u)]);return Object.fromEntries(await Promise.all(c))}function ne(){return globalThis.document?.createElement("canvas")??new OffscreenCanvas(1,1)}function se(n,e,t){(n.width!==e||n.height!==t)&&Object.assign(n,{width:e,
height:t})}function h(n){return"texStorage2D"in n}var w=Symbol.for("glconv.users");function ie(n,e){let t=e.gl;if(!t){let r=e.canvas??ne(),s={antialias:!1};if(t=r.getContext(
"webgl2",s)??r.getContext("webgl",s),!t)throw new y(n.name,"WebGL, and the canvas has no WebGL");e.canvas||(t[w]=0)}return t[w]!==void 0&&t[w]++,t}function oe(n){
n[w]&&!--n[w]&&n.getExtension("WEBGL_lose_context")?.loseContext()}function ae(n,e){if(e.webgl===2&&!h(n))return"WebGL2";let t=n.getShaderPrecisionFormat(n.FRAGMENT_SHADER,
n.HIGH_FLOAT);if(!t||t.precision<23)return"highp";for(let[r,s]of Object.entries(e.limits))if(!(n.getParameter(n[r])>=s))return`${r} of ${s}`;return e.extensions[+h(
n)].find(r=>!r.filter(s=>n.getExtension(s)).length)?.join(" or ")}var Ee=["CULL_FACE","DEPTH_TEST","STENCIL_TEST","DITHER","SAMPLE_COVERAGE","SAMPLE_ALPHA_TO_CO\
VERAGE","RASTERIZER_DISCARD"],Se=["UNPACK_FLIP_Y_WEBGL","UNPACK_PREMULTIPLY_ALPHA_WEBGL","UNPACK_IMAGE_HEIGHT","UNPACK_SKIP_IMAGES","UNPACK_ROW_LENGTH","UNPACK_\
SKIP_PIXELS","UNPACK_SKIP_ROWS","PACK_ROW_LENGTH","PACK_SKIP_PIXELS","PACK_SKIP_ROWS"];function ue(n){for(let e of Ee)n[e]&&n.disable(n[e]);for(let e of Se)n[e]&&
n.pixelStorei(n[e],0);n.enable(n.SCISSOR_TEST),n.colorMask(!0,!0,!0,!0),n.blendEquation(n.FUNC_ADD),n.blendFunc(n.ONE,n.ONE),h(n)&&(n.bindBuffer(n.PIXEL_UNPACK_BUFFER,
null),n.bindBuffer(n.PIXEL_PACK_BUFFER,null))}function P(){return globalThis.scheduler?.postTask(()=>{},{delay:1})??new Promise(n=>setTimeout(n))}var v=class{#e;#t;#r;#o;#n=new Map;constructor(e,t,r,s){this.#e=e,this.#t=t,this.#r=r,this.#o=s}feedArray({array:e},t){this.#t.upload(e,t),this.#e.draw(e.passes)}feedTensor(e,t){
let{textures:r,standIns:s}=e.tensor;s.length&&!t.isHalf?this.feedArray(e,t.readNow()):this.#s(e.tensor,new Map(r.map((i,a)=>[i,t.textures[a]])))}feedImage({image:e},{
source:t,settings:r}){let{gl:s}=this.#e,i=new Map;t instanceof WebGLTexture?i.set(e.source,{handle:t,kind:s.TEXTURE_2D}):(s.bindTexture(s.TEXTURE_2D,this.#e.texture(
e.source).handle),s.pixelStorei(s.UNPACK_COLORSPACE_CONVERSION_WEBGL,s.BROWSER_DEFAULT_WEBGL),s.texImage2D(s.TEXTURE_2D,0,s.RGBA,s.RGBA,s.UNSIGNED_BYTE,t)),this.#s(
e,i,r)}compute(){this.#e.draw(this.#r.passes,this.#n)}toArray({array:e}){this.#e.draw(e.passes,this.#n);let t=r=>this.#n.get(r)??this.#e.texture(r);return this.#t.
read(e,e.textures.map(t))}toTensor({array:e,tensor:t}){let r=this.#e,s=this.#t,i=new Map(e.textures.map(o=>[o,r.borrow(o)])),a=[...i.values()];return r.draw(e.passes,
new Map([...this.#n,...i])),{...t,device:r.gl,textures:a,check:()=>r.check(),read(){return r.begin(),s.read(e,a)},readNow:()=>s.readNow(e,a),release(){for(let[o,
u]of i)r.giveBack(o,u)}}}toTexture({image:e},t){return this.#e.draw(e.passes,this.#n,[...t,0,0]),this.#e.texture(e.texture).handle}toCanvas({image:e}){this.#o&&
se(this.#e.gl.canvas,e.width,e.height),this.#e.draw(e.show)}#s({passes:e,standIns:t},r,s){this.#e.draw(e,r,s);for(let[i,a]of t)this.#n.set(i,this.#e.texture(a))}};function p(n,e,t){return n.has(e)||n.set(e,t()),n.get(e)}var R=class{#e;#t;#r;#o=new Map;#n=new Map;#s=new Map;constructor(e,t,r){this.#e=e,this.#t=t,this.#r=r}async compile(e){let t=this.#e,r=t.getExtension("KHR_para\
llel_shader_compile"),s=this.#a(e.program);do await P();while(r&&t.getProgramParameter(s,r.COMPLETION_STATUS_KHR)===!1)}get(e){return p(this.#s,e.program,()=>this.#u(
e))}dispose(){this.#e.useProgram(null);for(let e of this.#n.values())this.#e.deleteProgram(e);for(let e of this.#o.values())this.#e.deleteShader(e)}#i(e,t){return p(
this.#o,e,()=>{let r=this.#e.createShader(t);return this.#e.shaderSource(r,e),this.#e.compileShader(r),r})}#a(e){return p(this.#n,e,()=>{let t=this.#e,[r,s]=this.#t[e],
i=t.createProgram();return t.attachShader(i,this.#i(r,t.VERTEX_SHADER)),t.attachShader(i,this.#i(s,t.FRAGMENT_SHADER)),t.bindAttribLocation(i,0,"corner"),t.linkProgram(
i),i})}#u({program:e,layer:t,samplers:r}){let s=this.#e,i=this.#a(e);if(!s.getProgramParameter(i,s.LINK_STATUS)){let o=this.#i(this.#t[e][1],s.FRAGMENT_SHADER),
u=s.getShaderInfoLog(o)||s.getProgramInfoLog(i);this.#r(`layer ${t} to compile: ${u}`)}let a=o=>s.getUniformLocation(i,o);s.useProgram(i);for(let[o,[u]]of r.entries())
s.uniform1i(a(u),o);return{handle:i,uniforms:a("u"),settings:a("settings")}}};var Pe=36193,L=class{handle;kind;spec;#e;#t;#r=new Map;constructor(e,t){let{width:r,height:s,layers:i,format:a,filter:o}=t,u=i>1?e.TEXTURE_2D_ARRAY:e.TEXTURE_2D,
c=a==="RGBA32F"?e.FLOAT:e.HALF_FLOAT??Pe;this.handle=e.createTexture(),this.kind=u,this.spec=t,this.#e=e,this.#t=a==="RGBA8"?e.UNSIGNED_BYTE:c,e.bindTexture(u,this.
handle),e.texParameteri(u,e.TEXTURE_MIN_FILTER,e[o]),e.texParameteri(u,e.TEXTURE_MAG_FILTER,e[o]),e.texParameteri(u,e.TEXTURE_WRAP_S,e.CLAMP_TO_EDGE),e.texParameteri(
u,e.TEXTURE_WRAP_T,e.CLAMP_TO_EDGE),i>1?e.texStorage3D(u,1,e[a],r,s,i):h(e)&&r?e.texStorage2D(u,1,e[a],r,s):e.texImage2D(u,0,e.RGBA,r||3,s||3,0,e.RGBA,this.#t,null)}write(e,t=0){
let r=this.#e,{width:s,height:i,layers:a,format:o}=this.spec,u=new(o==="RGBA16F"?Uint16Array:Float32Array)(e,t);r.bindTexture(this.kind,this.handle),a>1?r.texSubImage3D(
this.kind,0,0,0,0,s,i,a,r.RGBA,this.#t,u):r.texSubImage2D(this.kind,0,0,0,s,i,r.RGBA,this.#t,u)}bindAsTarget(e){let t=this.#e,r=this.#r.get(e),s=r??t.createFramebuffer();
if(t.bindFramebuffer(t.FRAMEBUFFER,s),r)return;this.#r.set(e,s);let i=Array.from({length:e},(a,o)=>t.COLOR_ATTACHMENT0+o);for(let[a,o]of i.entries())this.spec.layers>
1?t.framebufferTextureLayer(t.FRAMEBUFFER,o,this.handle,0,a):t.framebufferTexture2D(t.FRAMEBUFFER,o,t.TEXTURE_2D,this.handle,0);h(t)&&t.drawBuffers(i)}dispose(){
for(let e of this.#r.values())this.#e.deleteFramebuffer(e);this.#e.deleteTexture(this.handle)}};var F=class{gl;programs;#e;#t;#r;#o=new Map;#n=new Map;#s=new Map;#i=[];#a;#u;constructor(e,t,r,s){this.gl=e,this.programs=new R(e,t.programs,i=>this.refuse(i)),
this.#e=r,this.#t=t.textures,this.#r=s}check(){this.#u&&f(this.#u),this.gl.isContextLost()&&f("the context is lost")}refuse(e){throw this.check(),new y(this.#e.
name,e)}begin(){this.check(),this.#a??=this.#c(),this.#a(),ue(this.gl)}texture(e){return p(this.#o,e,()=>{let t=this.#f(e),{file:r,offset:s}=t.spec;return r!==void 0&&
t.write(this.#r[r],s),t})}borrow(e){return this.#n.get(e)?.pop()??this.#f(e)}giveBack(e,t){p(this.#n,e,()=>[]).push(t)}createBuffer(){let e=this.gl.createBuffer();
return this.#i.push(()=>this.gl.deleteBuffer(e)),e}draw(e,t,r,s=!1){let{gl:i}=this,a=o=>t?.get(o)??this.texture(o);for(let o of e){let u=this.programs.get(o);o.
target===null?i.bindFramebuffer(i.FRAMEBUFFER,null):a(o.target).bindAsTarget(o.layers);for(let[x,[,de]]of o.samplers.entries()){i.activeTexture(i.TEXTURE0+x),i.
bindSampler?.(x,null);let{kind:me,handle:he}=a(de);i.bindTexture(me,he)}if(i.useProgram(u.handle),u.uniforms){let x=p(this.#s,o,()=>new Float32Array(o.uniforms));
i.uniform4fv(u.uniforms,x)}u.settings&&r&&i.uniform4fv(u.settings,r);let[c,d,m,l]=o.region??[0,0,i.drawingBufferWidth,i.drawingBufferHeight],g=o.region?2:1;i.viewport(
c,d,g*m,g*l),i.scissor(c,d,s?1:m,s?1:l),o.blend?i.enable(i.BLEND):i.disable(i.BLEND),i.drawArrays(i.TRIANGLES,0,3)}}abandon(){this.#u="the context is lost, or w\
as since, and the model's tensors with it"}dispose(){this.#u="the model is disposed",this.programs.dispose();for(let e of this.#i.splice(0))e()}#f(e){let t=new L(
this.gl,this.#t[e]);return this.#i.push(()=>t.dispose()),t}#c(){let{gl:e}=this,t=h(e)?null:e.getExtension("OES_vertex_array_object"),r=t?t.createVertexArrayOES():
e.createVertexArray(),s=()=>t?t.bindVertexArrayOES(r):e.bindVertexArray(r);return this.#i.push(()=>t?t.deleteVertexArrayOES(r):e.deleteVertexArray(r)),s(),e.bindBuffer(
e.ARRAY_BUFFER,this.createBuffer()),e.bufferData(e.ARRAY_BUFFER,new Float32Array([-1,-1,1,-1,-1,1]),e.STATIC_DRAW),e.enableVertexAttribArray(0),e.vertexAttribPointer(
0,2,e.FLOAT,!1,0,0),s}};var _=class{#e;#t;#r=new Int32Array;constructor({runs:e}){if(this.#e=e.reduce((r,[s])=>r+s,0),e.every(([,r,s],i)=>i?r===1&&s===1:!s)){this.#t=[[0,0,this.#e]];return}
let t=ve(e,this.#e);this.#t=Re(t),this.#t||(this.#r=t)}scatter(e,t){if(this.#t){let s=e instanceof Float32Array?e:new Float32Array(e);for(let[i,a,o]of this.#t)t.
set(s.subarray(i,i+o),a)}let r=this.#r;for(let s=0;s<r.length;s++)t[r[s]]=e[s]}gather(e){let t=new Float32Array(this.#e);for(let[s,i,a]of this.#t??[])t.set(e.subarray(
i,i+a),s);let r=this.#r;for(let s=0;s<r.length;s++)t[s]=e[r[s]];return t}};function ve(n,e){let t=new Int32Array(e),r=0;for(let[s,i,a]of n)for(let o=r+s;r<o;r++)
t[r]=t[r-i]+a;return t}function Re(n){let e=[];for(let t=0,r=1;t<n.length;t=r++){for(;r<n.length&&n[r]===n[r-1]+1;)r++;if(e.push([t,n[t],r-t]),e.length*32>n.length)
return}return e}var Le={FLOAT:Float32Array,UNSIGNED_INT:Uint32Array,UNSIGNED_BYTE:Uint8Array},O=class{#e;#t=new Map;#r=new Map;#o=new Map;constructor(e){this.#e=e}upload(e,t){let{
textures:r}=e;if(!r.length)return;let s=this.#i(e);this.#s(e).scatter(t,s);for(let[i,a]of r.entries())this.#e.texture(a).write(s.buffer,i*s.byteLength/r.length)}async read(e,t){
let{gl:r}=this.#e;if(!h(r)||!t.length)return this.readNow(e,t);let s=this.#i(e),i=p(this.#o,e,()=>[]),a=i.pop()??this.#e.createBuffer();return r.bindBuffer(r.PIXEL_PACK_BUFFER,
a),r.bufferData(r.PIXEL_PACK_BUFFER,s.byteLength,r.STREAM_READ),this.#n(e,t,o=>o),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),await this.finished(),r.bindBuffer(r.PIXEL_PACK_BUFFER,
a),r.getBufferSubData(r.PIXEL_PACK_BUFFER,0,s),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),i.push(a),this.#e.check(),this.#s(e).gather(s)}readNow(e,t){let r=this.#i(
e),s=Le[e.pixels[1]];return this.#n(e,t,i=>new s(r.buffer,i)),this.#e.check(),this.#s(e).gather(r)}async finished(){let{gl:e}=this.#e,t=e.fenceSync(e.SYNC_GPU_COMMANDS_COMPLETE,
0);e.flush();try{do await P(),this.#e.check();while(e.getSyncParameter(t,e.SYNC_STATUS)===e.UNSIGNALED)}finally{e.deleteSync(t)}}#n({pixels:[e,t],length:r},s,i){
let{gl:a}=this.#e;for(let[o,u]of s.entries()){let{width:c,height:d,layers:m}=u.spec,l=4*r/s.length/m;u.bindAsTarget(m);for(let g=0;g<m;g++){a.readBuffer?.(a.COLOR_ATTACHMENT0+
g);let x=i((o*m+g)*l);a.readPixels(0,0,c,d,a[e],a[t],x)}}}#s(e){return p(this.#t,e,()=>new _(e))}#i(e){return p(this.#r,e,()=>new Float32Array(e.length))}};async function fe(n,e,t){return new U(n,e,t)}var U=class{handles;maxImageSide=0;#e;#t;#r;#o;#n=[];#s;#i;#a=!1;#u=!1;constructor(e,t,r){let s=ie(t,r);this.handles=
{gl:s,canvas:s.canvas},this.#e=s,this.#t=e,this.#r=t,this.#o=!r.gl,this.#c(),s.canvas.addEventListener("webglcontextlost",this.#f)}async prepare(e){let t=this.#d(),
r=this.#r.variants.flatMap(Fe);this.#m(r);let i=[...new Map(r.map(o=>[o.program,o])).values()].map(async o=>{await t.programs.compile(o),t.check(),t.programs.get(
o)}),[a]=await Promise.all([e.weights(),e.compiling(i)]);Object.assign(this.#n,a),await this.#h(t,r)}begin(e){return new v(this.#d(),this.#i,e,this.#o)}dispose(){
this.#u||(this.#u=!0,this.#e.canvas.removeEventListener("webglcontextlost",this.#f),this.#s.dispose(),this.#n.length=0,oe(this.#e))}#f=e=>{e.preventDefault(),this.#s.
abandon(),this.#c()};#c(){this.#s=new F(this.#e,this.#t,this.#r,this.#n),this.#i=new O(this.#s),this.#a=!1}#d(){let e=this.#s;if(!this.#a){e.check();let t=ae(this.#e,
this.#r);t&&e.refuse(t),this.maxImageSide=this.#e.getParameter(this.#e.MAX_TEXTURE_SIZE),this.#a=!0}return e.begin(),e}#m(e){let t=this.#e,r=new Set;for(let{target:s,
layers:i}of e){if(s===null||r.has(`${s} ${i}`))continue;r.add(`${s} ${i}`);let a=this.#s.texture(s);a.bindAsTarget(i),t.checkFramebufferStatus(t.FRAMEBUFFER)!==
t.FRAMEBUFFER_COMPLETE&&this.#s.refuse(`a framebuffer of ${i} ${a.spec.format}`)}}async#h(e,t){let r=this.#e;e.begin();let s=t.filter(({target:a})=>a!==null);if(e.
draw(s,void 0,void 0,!0),r.getError()===r.OUT_OF_MEMORY&&e.refuse("more memory"),h(r))return this.#i.finished();let{array:i}=this.#r.variants[0].outputs[0];this.#i.
readNow(i,i.textures.map(a=>e.texture(a)))}};function Fe({inputs:n,outputs:e,passes:t,status:r}){return[...n.flatMap(({array:s,tensor:i,image:a})=>[s.passes,i?.
passes,a?.passes]),t,...e.flatMap(({array:s,image:i})=>[s.passes,i?.passes,i?.show]),r?.port.array.passes].flatMap(s=>s??[])}var _e={webgl:fe};async function Vt(n,e={}){let t=new A(n),r=await t.manifest(),s=new E(e.onProgress),i=[];for(let a of Oe(r,e)){let o=new AbortController,u;try{
return u=await _e[a.target](r,a,e),await u.prepare(Ie(t,r,a,s,o.signal)),s.finish(),Me(u,a)}catch(c){if(o.abort(),u?.dispose(),!(c instanceof y))throw c;i.push(
c.message)}}throw new Error(`${i.join(`
`)}
No profile that was tried fits this device. Open the bundle's capabilities.html on it, and add the report that it saves to the export's profiles`)}function Oe({
profiles:n},e){let t=n.filter(({name:r})=>!e.profile||e.profile===r);if(!t.length){let r=n.map(({name:s})=>s).join(", ");f(`the bundle has no profile ${e.profile}\
, only ${r}`)}return t}function Ie(n,e,t,r,s){r.restart(t.weights.reduce((o,u)=>o+e.weights[u].bytes,0));let i=o=>s.aborted||r.advance(o);async function a(o){let u=e.
weights[o],c=0;function d(l){i(l-c),c=l}let m=await n.weights(u,e.files?.[u.name],s,d);return d(u.bytes),m}return{async weights(){let o=[];return await Promise.
all(t.weights.map(async u=>{o[u]=await a(u)})),o},compiling(o){return r.expect(o.length*5e4),Promise.all(o.map(u=>u.then(()=>i(5e4))))}}}function Me(n,e){return{
gl:n.handles.gl,canvas:n.handles.canvas,profile:e.name,sizes:e.sizes,run:re.bind(null,n,e.variants),dispose:()=>n.dispose()}}export{Vt as load};

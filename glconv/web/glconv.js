// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.
var b=class extends Error{constructor(e,t){super(`glconv: profile ${e} needs ${t}`)}};function c(n){throw new Error(`glconv: ${n}`)}function k(n){return n?.message??
String(n)}function W(n){let e=n.profiles.map(t=>({...t,target:"webgl",variants:t.variants.map(ye)}));return{...n,profiles:e}}function ye({inputs:n,outputs:e,passes:t}){return{
inputs:n.map(be),statics:[],outputs:e.map(r=>({...r,array:r})),passes:t}}function be(n){let{image:e,textures:t}=n;return{...n,array:{...n,passes:[]},image:e&&{...e,
standIns:t.map((r,s)=>[r,e.textures[s]])}}}var w="model.json",M="Check the path given to load, and that the whole exported folder is served",B="Export or upload the bundle again",T=class{#e;constructor(e){
this.#e=e}async manifest(){let e=new TextDecoder().decode(await this.#r(w)),t;try{t=JSON.parse(e)}catch{c(`${this.#t(w)} is truncated or damaged. ${B}`)}if(t?.glconv||
c(`${this.#t(w)} is not glconv's. ${M}`),t.glconv===1)return W(t);if(t.glconv===2)return t;c(`${w} has format version ${t.glconv}, and this glconv.js reads up t\
o ${2}. Use the glconv.js that was exported with it`)}async weights({name:e,bytes:t},r,s,i){let o=await this.#r(e,s,i),a=`${this.#t(e)} is truncated or damaged`;
return o.byteLength!==t&&c(`${a}: ${o.byteLength} of ${t} bytes. ${B}`),r&&crypto.subtle&&r!==await we(o)&&c(`${a}: its contents are not those that were exporte\
d. ${B}`),o}#t(e){let t=this.#e;return typeof t=="function"?e:`${t}`.replace(/[^/]$/,"$&/")+e}async#r(e,t,r){let s=this.#e,i=this.#t(e),o=f=>c(`${i} did not arr\
ive (${k(f)}). Check the connection, and try again`),a;if(typeof s=="function"){let f=await(async()=>s(e))().catch(d=>c(`the function given to load cannot read ${e}\
: ${k(d)}`));if(f instanceof ArrayBuffer)return f;a=new Response(f??c(`the function given to load has no ${e}`))}else a=await fetch(i,{cache:"no-cache",signal:t}).
catch(o),a.ok||c(`${i}: HTTP ${a.status}. ${M}`);let u=await Ae(a,r).arrayBuffer().catch(o);return/^\s*<(!doctype|html|head|script|meta)/i.test(xe(u))&&c(`${i} \
is missing: the server sent a web page in its place. ${M}`),u}};function Ae(n,e){if(!e||!n.body)return n;let t=0,r=new TransformStream({transform(s,i){t+=s.length,
e(t),i.enqueue(s)}});return new Response(n.body.pipeThrough(r))}function xe(n){return new TextDecoder().decode(n.slice(0,64))}async function we(n){let e=new Uint8Array(
await crypto.subtle.digest("SHA-256",n));return Array.from(e,t=>t.toString(16).padStart(2,"0")).join("")}var E=class{#e;#t=0;#r=0;#i=0;constructor(e){this.#e=e}restart(e){this.#r=e,this.#i=0}expect(e){this.#r+=e}advance(e){this.#i+=e,this.#n(.98*Math.min(this.#i/this.#r,
1))}finish(){this.#n(1)}#n(e){e>this.#t&&(this.#t=e,this.#e?.(e))}};function H(n,e,t){let{name:r,image:s}=n,{data:i,flipY:o=!1,mean:a=s.mean,std:u=s.std}=e,f=i;((f.readyState??2)<2||f.complete===!1)&&c(`${r} is not loaded yet`);
let{width:d=f.videoWidth??f.naturalWidth??f.displayWidth??f.width,height:m=f.videoHeight??f.naturalHeight??f.displayHeight??f.height}=e;d&&m&&d<=t&&m<=t||c(`${r}\
 needs a width and height of 1 to ${t}, not ${d} and ${m}`);let y=e.crop??[0,0,d,m],p=[d,m,+o,0,...y,...K(a),...K(u)];return{source:i,width:d,height:m,settings:p}}
function K(n){return[0,1,2,3].map(e=>typeof n=="number"?n:n[e]??n[0])}var G="trimmed";async function X(n,e){if(!e)return new Map;let{port:t,checks:r,trims:s}=e,i=await n.toArray(t);for(let[o,a]of r.entries())i[o]&&c(a);return new Map(
s.map(([o,a],u)=>[o,{axis:a,size:i[r.length+u]}]))}function $(n,e){return n.map((t,r)=>r===e?.axis?e.size:t)}function C(n,e,t){if(!t)return n;let r=e.slice(t.axis+
1).reduce((s,i)=>s*i,1);return n.filter((s,i)=>i%(e[t.axis]*r)<t.size*r)}function z(n,e,t){return t?{device:n.device,layout:G,check:()=>n.check(),read:async()=>C(
await n.read(),e,t),release:()=>n.release()}:n}var A=Symbol.for("glconv.storage"),j=new FinalizationRegistry(n=>n.release()),v=class{shape;[A];constructor(e,t){this.shape=e,this[A]=t,j.register(this,t,this)}async read(){
let e=this[A]??c("the tensor is disposed");return e.check(),e.read()}dispose(){j.unregister(this),this[A]?.release(),this[A]=null}};function Y(n,e){if(A in n)return n[A]??
c(`the tensor for ${e} is disposed`)}function q(n,e){(!e||typeof e!="object")&&c("run takes an object of inputs by name");for(let t of n.statics)Te(t,e[t.name]);return n.inputs.map(({name:t})=>J(t,
e[t]))}function J(n,e){let t=e?.constructor===Object?e:{data:e},{shape:r}=t,s=t.data;if(typeof s=="number")return{kind:"array",values:[s],shape:r};if(s instanceof
BigInt64Array||s instanceof BigUint64Array)return{kind:"array",values:Float64Array.from(s,Number),shape:r};if(Array.isArray(s)||ArrayBuffer.isView(s))return{kind:"\
array",values:s,shape:r};if(!s||typeof s!="object")return{kind:"other",value:s};s instanceof Promise&&c(`${n} is a promise: await it first`);let i=Y(s,n);return i?
{kind:"tensor",storage:i,shape:s.shape}:{kind:"image",settings:t,shape:r}}function Te({name:n,values:e},t){if(t===void 0)return;let r=J(n,t),s=r.kind==="array"?
Array.from(r.values):void 0;`${s?.map(Math.fround)}`!=`${e.map(Math.fround)}`&&c(`${n} shapes the graph, so the export fixed it at [${e}], and it cannot be ${s?
`[${s}]`:"anything else"}. Export again with that value in sample=`)}function Z(n,e,t,r){r.kind==="array"?e.feedArray(t,r.values):r.kind==="tensor"?(Ee(n,t,r.storage),
e.feedTensor(t,r.storage)):r.kind==="image"&&e.feedImage(t,H(t,r.settings,n.maxImageSide))}function Ee({handles:n},{name:e,tensor:t},r){t||c(`${e} takes no tens\
or in a bundle of format version 1. Export it again`),r.check(),r.device!==n.gl&&c(`the tensor for ${e} is on another device. Load the second model with { gl: f\
irst.gl }, or feed \`await tensor.read()\``),r.layout===G&&c(`the size of the tensor for ${e} depends on the data. Feed \`await tensor.read()\``),r.layout!==t.layout&&
c(`the tensor for ${e} is stored as another profile needs it. Load both models with the same profile, or feed \`await tensor.read()\``)}function ee({outputs:n},{to:e="array",output:t}){let r=i=>(t??i)===i;if(typeof e=="string"){let i=n.filter(o=>r(o.name)&&U(o,e));return i.length||Q(n,t,e),i.map(
(o,a)=>[o,e==="canvas"&&a?"texture":e])}let s=Object.entries(e).filter(([i])=>r(i));return s.length||c(`\`to\` names no ${t??"output"}`),s.filter(([,i])=>i==="c\
anvas").length>1&&c('only one output can go to "canvas". The others can go to "texture"'),s.map(([i,o])=>[n.find(a=>a.name===i&&U(a,o))??Q(n,i,o),o])}function U(n,e){
return e==="texture"||e==="canvas"?!!n.image:e==="array"||e==="tensor"&&!!n.tensor}function Q(n,e,t){let r=i=>["array","tensor","texture","canvas"].filter(o=>U(
i,o)).join(", "),s=n.map(i=>`${i.name} (${r(i)})`).join(", ");c(`the model has no ${e??"output"} that can go to ${t}. Its outputs are ${s}`)}async function te(n,e,t,{
range:r},s){let{name:i,shape:o,image:a}=e;if(t==="tensor"){let f=n.toTensor(e);try{let d=(await s).get(i);return new v($(o,d),z(f,o,d))}catch(d){throw f.release(),
d}}if(t==="array"||!a){let[f,d]=await Promise.all([n.toArray(e),s]),m=d.get(i);return{data:C(f,o,m),shape:$(o,m)}}let u=n.toTexture(e,r??a.range);return t==="ca\
nvas"&&n.toCanvas(e),await s,{data:u,width:a.width,height:a.height}}function ne(n,e){let t=n.filter(({inputs:i})=>i.every((o,a)=>ve(e[a],o))),r=t.map(({inputs:i})=>re(i.filter((o,a)=>e[a].kind==="array")));if(new Set(r).size===1)
return t[0];let s=`the model takes ${n.map(({inputs:i})=>re(i)).join(" or ")}`;t.length&&c(`${s}: pass { data, shape }`),c(`${s}, not ${e.map(Se).join(", ")}`)}
function ve(n,e){return n.shape&&`${n.shape}`!=`${e.shape}`?!1:n.kind==="array"?n.values.length===e.size:n.kind==="tensor"||n.kind==="image"&&!!e.image}function re(n){
return n.map(({name:e,shape:t})=>`${e} [${t}]`).join(", ")}function Se(n){let e=n.shape?` [${n.shape}]`:"";return n.kind==="array"?`${n.values.length} values${e}`:
n.kind==="tensor"?`a tensor${e}`:`${n.kind==="image"?n.settings.data:n.value}${e}`}async function se(n,e,t,r={}){let s=q(e[0],t),i=ne(e,s),o=ee(i,r),a=n.begin(i);for(let[d,m]of i.inputs.entries())Z(n,a,m,s[d]);a.compute();let u=X(a,i.status),f=o.
map(async([d,m])=>[d.name,await te(a,d,m,r,u)]);return Object.fromEntries(await Promise.all(f))}function ie(){return globalThis.document?.createElement("canvas")??new OffscreenCanvas(1,1)}function oe(n,e,t){(n.width!==e||n.height!==t)&&Object.assign(n,{width:e,
height:t})}function l(n){return"texStorage2D"in n}var x=Symbol.for("glconv.users");function ae(n,e){let t=e.gl;if(!t){let r=e.canvas??ie(),s={antialias:!1};if(t=r.getContext(
"webgl2",s)??r.getContext("webgl",s),!t)throw new b(n.name,"WebGL, and the canvas has no WebGL");e.canvas||(t[x]=0)}return t[x]!==void 0&&t[x]++,t}function ue(n){
n[x]&&!--n[x]&&n.getExtension("WEBGL_lose_context")?.loseContext()}function fe(n,e){if(e.webgl===2&&!l(n))return"WebGL2";let t=n.getShaderPrecisionFormat(n.FRAGMENT_SHADER,
n.HIGH_FLOAT);if(!t||t.precision<23)return"highp";for(let[r,s]of Object.entries(e.limits))if(!(n.getParameter(n[r])>=s))return`${r} of ${s}`;return e.extensions[+l(
n)].find(r=>!r.filter(s=>n.getExtension(s)).length)?.join(" or ")}var Pe=["CULL_FACE","DEPTH_TEST","STENCIL_TEST","DITHER","SAMPLE_COVERAGE","SAMPLE_ALPHA_TO_CO\
VERAGE","RASTERIZER_DISCARD"],Re=["UNPACK_FLIP_Y_WEBGL","UNPACK_PREMULTIPLY_ALPHA_WEBGL","UNPACK_IMAGE_HEIGHT","UNPACK_SKIP_IMAGES","UNPACK_ROW_LENGTH","UNPACK_\
SKIP_PIXELS","UNPACK_SKIP_ROWS","PACK_ROW_LENGTH","PACK_SKIP_PIXELS","PACK_SKIP_ROWS"];function ce(n){for(let e of Pe)n[e]&&n.disable(n[e]);for(let e of Re)n[e]&&
n.pixelStorei(n[e],0);n.enable(n.SCISSOR_TEST),n.colorMask(!0,!0,!0,!0),n.blendEquation(n.FUNC_ADD),n.blendFunc(n.ONE,n.ONE),l(n)&&(n.bindBuffer(n.PIXEL_UNPACK_BUFFER,
null),n.bindBuffer(n.PIXEL_PACK_BUFFER,null))}function S(){return globalThis.scheduler?.postTask(()=>{},{delay:1})??new Promise(n=>setTimeout(n))}var P=class{#e;#t;#r;#i;#n=new Map;constructor(e,t,r,s){this.#e=e,this.#t=t,this.#r=r,this.#i=s}feedArray({array:e},t){this.#t.upload(e,t),this.#e.draw(e.passes)}feedTensor(e,t){
let{textures:r,standIns:s}=e.tensor;s.length&&!t.isHalf?this.feedArray(e,t.readNow()):this.#s(e.tensor,new Map(r.map((i,o)=>[i,t.textures[o]])))}feedImage({image:e},{
source:t,settings:r}){let{gl:s}=this.#e,i=new Map;t instanceof WebGLTexture?i.set(e.source,{handle:t,kind:s.TEXTURE_2D}):(s.bindTexture(s.TEXTURE_2D,this.#e.texture(
e.source).handle),s.pixelStorei(s.UNPACK_COLORSPACE_CONVERSION_WEBGL,s.BROWSER_DEFAULT_WEBGL),s.texImage2D(s.TEXTURE_2D,0,s.RGBA,s.RGBA,s.UNSIGNED_BYTE,t)),this.#s(
e,i,r)}compute(){this.#e.draw(this.#r.passes,this.#n)}toArray({array:e}){this.#e.draw(e.passes,this.#n);let t=r=>this.#n.get(r)??this.#e.texture(r);return this.#t.
read(e,e.textures.map(t))}toTensor({array:e,tensor:t}){let r=this.#e,s=this.#t,i=new Map(e.textures.map(a=>[a,r.borrow(a)])),o=[...i.values()];return r.draw(e.passes,
new Map([...this.#n,...i])),{...t,device:r.gl,textures:o,check:()=>r.check(),read(){return r.begin(),s.read(e,o)},readNow:()=>s.readNow(e,o),release(){for(let[a,
u]of i)r.giveBack(a,u)}}}toTexture({image:e},t){return this.#e.draw(e.passes,this.#n,[...t,0,0]),this.#e.texture(e.texture).handle}toCanvas({image:e}){this.#i&&
oe(this.#e.gl.canvas,e.width,e.height),this.#e.draw(e.show)}#s({passes:e,standIns:t},r,s){this.#e.draw(e,r,s);for(let[i,o]of t)this.#n.set(i,this.#e.texture(o))}};function g(n,e,t){return n.has(e)||n.set(e,t()),n.get(e)}var Fe={float32:Float32Array,float16:Uint16Array,bfloat16:Uint16Array,int16:Int16Array,uint16:Uint16Array,int8:Int8Array,uint8:Uint8Array},Le=Float32Array.of(1),
de;function N(n,e,t){let r=n[e],s=o=>N(n,o,t);if("type"in r){let o=new Fe[r.type](t[r.file],r.offset,r.size);return _e(o,r.type)}let i=new Float32Array(r.size);
if("mask"in r){let[o,a]=[r.mask,r.values].map(s);for(let u=0,f=0;u<i.length;u++)o[u>>3]>>(u&7)&1&&(i[u]=a[f++])}else for(let o of r.terms)Ie(i,o,o.of.map(s));return i}
function _e(n,e){if(n instanceof Float32Array)return n;if(e==="bfloat16")return new Float32Array(new Uint32Array(n).map(r=>r<<16).buffer);let t=new Float32Array(
n);if(e==="float16"){de??=new Float32Array(65536).map((r,s)=>Oe(s));for(let r=0;r<t.length;r++)t[r]=de[n[r]]}return t}function Oe(n){let[e,t]=[n>>10&31,n&1023],
r=(e?1024+t:2*t)*2**(e-25);return(n>>15?-1:1)*(e<31?r:t?NaN:1/0)}function Ie(n,{starts:e,loops:t},[r,s=Le]){let i=p=>p.reduce((h,[I])=>h*I,1),o=t.length;for(;i(
t.slice(o))<i(t.slice(0,o));)o--;let[a,u,f]=[0,1,2].map(p=>me(t.slice(0,o),p,e[p])),[d,m,y]=[0,1,2].map(p=>me(t.slice(o),p));for(let p=0;p<a.length;p++)for(let h=0;h<
d.length;h++)n[a[p]+d[h]]+=r[u[p]+m[h]]*s[f[p]+y[h]]}function me(n,e,t=0){let r=Int32Array.of(t);for(let[s,...i]of n){let[o,a]=[r,i[e]??0];r=new Int32Array(o.length*
s);for(let u=0,f=0;u<o.length;u++)for(let d=0;d<s;d++)r[f++]=o[u]+d*a}return r}var R=class{#e;#t;#r;#i=new Map;#n=new Map;#s=new Map;constructor(e,t,r){this.#e=e,this.#t=t,this.#r=r}async compile(e){let t=this.#e,r=t.getExtension("KHR_para\
llel_shader_compile"),s=this.#a(e.program);do await S();while(r&&t.getProgramParameter(s,r.COMPLETION_STATUS_KHR)===!1)}get(e){return g(this.#s,e.program,()=>this.#u(
e))}dispose(){this.#e.useProgram(null);for(let e of this.#n.values())this.#e.deleteProgram(e);for(let e of this.#i.values())this.#e.deleteShader(e)}#o(e,t){return g(
this.#i,e,()=>{let r=this.#e.createShader(t);return this.#e.shaderSource(r,e),this.#e.compileShader(r),r})}#a(e){return g(this.#n,e,()=>{let t=this.#e,[r,s]=this.#t[e],
i=t.createProgram();return t.attachShader(i,this.#o(r,t.VERTEX_SHADER)),t.attachShader(i,this.#o(s,t.FRAGMENT_SHADER)),t.bindAttribLocation(i,0,"corner"),t.linkProgram(
i),i})}#u({program:e,layer:t,samplers:r}){let s=this.#e,i=this.#a(e);if(!s.getProgramParameter(i,s.LINK_STATUS)){let a=this.#o(this.#t[e][1],s.FRAGMENT_SHADER),
u=s.getShaderInfoLog(a)||s.getProgramInfoLog(i);this.#r(`layer ${t} to compile: ${u}`)}let o=a=>s.getUniformLocation(i,a);s.useProgram(i);for(let[a,[u]]of r.entries())
s.uniform1i(o(u),a);return{handle:i,uniforms:o("u"),settings:o("settings")}}};var ke=36193,F=class{handle;kind;spec;#e;#t;#r=new Map;constructor(e,t){let{width:r,height:s,layers:i,format:o,filter:a}=t,u=i>1?e.TEXTURE_2D_ARRAY:e.TEXTURE_2D,
f=o==="RGBA32F"?e.FLOAT:e.HALF_FLOAT??ke;this.handle=e.createTexture(),this.kind=u,this.spec=t,this.#e=e,this.#t=o==="RGBA8"?e.UNSIGNED_BYTE:f,e.bindTexture(u,this.
handle),e.texParameteri(u,e.TEXTURE_MIN_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_MAG_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_WRAP_S,e.CLAMP_TO_EDGE),e.texParameteri(
u,e.TEXTURE_WRAP_T,e.CLAMP_TO_EDGE),i>1?e.texStorage3D(u,1,e[o],r,s,i):l(e)&&r?e.texStorage2D(u,1,e[o],r,s):e.texImage2D(u,0,e.RGBA,r||3,s||3,0,e.RGBA,this.#t,null)}write(e,t=0){
let r=this.#e,{width:s,height:i,layers:o,format:a}=this.spec,u=new(a==="RGBA16F"?Uint16Array:Float32Array)(e,t);r.bindTexture(this.kind,this.handle),o>1?r.texSubImage3D(
this.kind,0,0,0,0,s,i,o,r.RGBA,this.#t,u):r.texSubImage2D(this.kind,0,0,0,s,i,r.RGBA,this.#t,u)}bindAsTarget(e){let t=this.#e,r=this.#r.get(e),s=r??t.createFramebuffer();
if(t.bindFramebuffer(t.FRAMEBUFFER,s),r)return;this.#r.set(e,s);let i=Array.from({length:e},(o,a)=>t.COLOR_ATTACHMENT0+a);for(let[o,a]of i.entries())this.spec.layers>
1?t.framebufferTextureLayer(t.FRAMEBUFFER,a,this.handle,0,o):t.framebufferTexture2D(t.FRAMEBUFFER,a,t.TEXTURE_2D,this.handle,0);l(t)&&t.drawBuffers(i)}dispose(){
for(let e of this.#r.values())this.#e.deleteFramebuffer(e);this.#e.deleteTexture(this.handle)}};var L=class{gl;programs;#e;#t;#r;#i;#n=new Map;#s=new Map;#o=new Map;#a=[];#u;#f;constructor(e,t,r,s){this.gl=e,this.programs=new R(e,t.programs,i=>this.refuse(
i)),this.#e=r,this.#t=t.textures,this.#r=t.recipes,this.#i=s}check(){this.#f&&c(this.#f),this.gl.isContextLost()&&c("the context is lost")}refuse(e){throw this.
check(),new b(this.#e.name,e)}begin(){this.check(),this.#u??=this.#d(),this.#u(),ce(this.gl)}texture(e){return g(this.#n,e,()=>{let t=this.#c(e),{recipe:r,file:s,
offset:i}=t.spec;if(r!==void 0){let o=N(this.#r,r,this.#i);t.write(o.buffer,o.byteOffset)}else s!==void 0&&t.write(this.#i[s],i);return t})}borrow(e){return this.#s.
get(e)?.pop()??this.#c(e)}giveBack(e,t){g(this.#s,e,()=>[]).push(t)}createBuffer(){let e=this.gl.createBuffer();return this.#a.push(()=>this.gl.deleteBuffer(e)),
e}draw(e,t,r,s=!1){let{gl:i}=this,o=a=>t?.get(a)??this.texture(a);for(let a of e){let u=this.programs.get(a);a.target===null?i.bindFramebuffer(i.FRAMEBUFFER,null):
o(a.target).bindAsTarget(a.layers);for(let[h,[,I]]of a.samplers.entries()){i.activeTexture(i.TEXTURE0+h),i.bindSampler?.(h,null);let{kind:le,handle:ge}=o(I);i.bindTexture(
le,ge)}if(i.useProgram(u.handle),u.uniforms){let h=g(this.#o,a,()=>new Float32Array(a.uniforms));i.uniform4fv(u.uniforms,h)}u.settings&&r&&i.uniform4fv(u.settings,
r);let[f,d,m,y]=a.region??[0,0,i.drawingBufferWidth,i.drawingBufferHeight],p=a.region?2:1;i.viewport(f,d,p*m,p*y),i.scissor(f,d,s?1:m,s?1:y),a.blend?i.enable(i.
BLEND):i.disable(i.BLEND),i.drawArrays(i.TRIANGLES,0,3)}}abandon(){this.#f="the context is lost, or was since, and the model's tensors with it"}dispose(){this.#f=
"the model is disposed",this.programs.dispose();for(let e of this.#a.splice(0))e()}#c(e){let t=new F(this.gl,this.#t[e]);return this.#a.push(()=>t.dispose()),t}#d(){
let{gl:e}=this,t=l(e)?null:e.getExtension("OES_vertex_array_object"),r=t?t.createVertexArrayOES():e.createVertexArray(),s=()=>t?t.bindVertexArrayOES(r):e.bindVertexArray(
r);return this.#a.push(()=>t?t.deleteVertexArrayOES(r):e.deleteVertexArray(r)),s(),e.bindBuffer(e.ARRAY_BUFFER,this.createBuffer()),e.bufferData(e.ARRAY_BUFFER,
new Float32Array([-1,-1,1,-1,-1,1]),e.STATIC_DRAW),e.enableVertexAttribArray(0),e.vertexAttribPointer(0,2,e.FLOAT,!1,0,0),s}};var _=class{#e;#t;#r=new Int32Array;constructor({runs:e}){if(this.#e=e.reduce((r,[s])=>r+s,0),e.every(([,r,s],i)=>i?r===1&&s===1:!s)){this.#t=[[0,0,this.#e]];return}
let t=Me(e,this.#e);this.#t=Be(t),this.#t||(this.#r=t)}scatter(e,t){if(this.#t){let s=e instanceof Float32Array?e:new Float32Array(e);for(let[i,o,a]of this.#t)t.
set(s.subarray(i,i+a),o)}let r=this.#r;for(let s=0;s<r.length;s++)t[r[s]]=e[s]}gather(e){let t=new Float32Array(this.#e);for(let[s,i,o]of this.#t??[])t.set(e.subarray(
i,i+o),s);let r=this.#r;for(let s=0;s<r.length;s++)t[s]=e[r[s]];return t}};function Me(n,e){let t=new Int32Array(e),r=0;for(let[s,i,o]of n)for(let a=r+s;r<a;r++)
t[r]=t[r-i]+o;return t}function Be(n){let e=[];for(let t=0,r=1;t<n.length;t=r++){for(;r<n.length&&n[r]===n[r-1]+1;)r++;if(e.push([t,n[t],r-t]),e.length*32>n.length)
return}return e}var Ge={FLOAT:Float32Array,UNSIGNED_INT:Uint32Array,UNSIGNED_BYTE:Uint8Array},O=class{#e;#t=new Map;#r=new Map;#i=new Map;constructor(e){this.#e=e}upload(e,t){let{
textures:r}=e;if(!r.length)return;let s=this.#o(e);this.#s(e).scatter(t,s);for(let[i,o]of r.entries())this.#e.texture(o).write(s.buffer,i*s.byteLength/r.length)}async read(e,t){
let{gl:r}=this.#e;if(!l(r)||!t.length)return this.readNow(e,t);let s=this.#o(e),i=g(this.#i,e,()=>[]),o=i.pop()??this.#e.createBuffer();return r.bindBuffer(r.PIXEL_PACK_BUFFER,
o),r.bufferData(r.PIXEL_PACK_BUFFER,s.byteLength,r.STREAM_READ),this.#n(e,t,a=>a),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),await this.finished(),r.bindBuffer(r.PIXEL_PACK_BUFFER,
o),r.getBufferSubData(r.PIXEL_PACK_BUFFER,0,s),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),i.push(o),this.#e.check(),this.#s(e).gather(s)}readNow(e,t){let r=this.#o(
e),s=Ge[e.pixels[1]];return this.#n(e,t,i=>new s(r.buffer,i)),this.#e.check(),this.#s(e).gather(r)}async finished(){let{gl:e}=this.#e,t=e.fenceSync(e.SYNC_GPU_COMMANDS_COMPLETE,
0);e.flush();try{do await S(),this.#e.check();while(e.getSyncParameter(t,e.SYNC_STATUS)===e.UNSIGNALED)}finally{e.deleteSync(t)}}#n({pixels:[e,t],length:r},s,i){
let{gl:o}=this.#e;for(let[a,u]of s.entries()){let{width:f,height:d,layers:m}=u.spec,y=4*r/s.length/m;u.bindAsTarget(m);for(let p=0;p<m;p++){o.readBuffer?.(o.COLOR_ATTACHMENT0+
p);let h=i((a*m+p)*y);o.readPixels(0,0,f,d,o[e],o[t],h)}}}#s(e){return g(this.#t,e,()=>new _(e))}#o(e){return g(this.#r,e,()=>new Float32Array(e.length))}};async function pe(n,e,t){return new D(n,e,t)}var D=class{handles;maxImageSide=0;#e;#t;#r;#i;#n=[];#s;#o;#a=!1;#u=!1;constructor(e,t,r){let s=ae(t,r);this.handles=
{gl:s,canvas:s.canvas},this.#e=s,this.#t=e,this.#r=t,this.#i=!r.gl,this.#c(),s.canvas.addEventListener("webglcontextlost",this.#f)}async prepare(e){let t=this.#d(),
r=this.#r.variants.flatMap($e);this.#m(r);let i=[...new Map(r.map(a=>[a.program,a])).values()].map(async a=>{await t.programs.compile(a),t.check(),t.programs.get(
a)}),[o]=await Promise.all([e.weights(),e.compiling(i)]);Object.assign(this.#n,o),await this.#p(t,r)}begin(e){return new P(this.#d(),this.#o,e,this.#i)}dispose(){
this.#u||(this.#u=!0,this.#e.canvas.removeEventListener("webglcontextlost",this.#f),this.#s.dispose(),this.#n.length=0,ue(this.#e))}#f=e=>{e.preventDefault(),this.#s.
abandon(),this.#c()};#c(){this.#s=new L(this.#e,this.#t,this.#r,this.#n),this.#o=new O(this.#s),this.#a=!1}#d(){let e=this.#s;if(!this.#a){e.check();let t=fe(this.#e,
this.#r);t&&e.refuse(t),this.maxImageSide=this.#e.getParameter(this.#e.MAX_TEXTURE_SIZE),this.#a=!0}return e.begin(),e}#m(e){let t=this.#e,r=new Set;for(let{target:s,
layers:i}of e){if(s===null||r.has(`${s} ${i}`))continue;r.add(`${s} ${i}`);let o=this.#s.texture(s);o.bindAsTarget(i),t.checkFramebufferStatus(t.FRAMEBUFFER)!==
t.FRAMEBUFFER_COMPLETE&&this.#s.refuse(`a framebuffer of ${i} ${o.spec.format}`)}}async#p(e,t){let r=this.#e;e.begin();let s=t.filter(({target:o})=>o!==null);if(e.
draw(s,void 0,void 0,!0),r.getError()===r.OUT_OF_MEMORY&&e.refuse("more memory"),l(r))return this.#o.finished();let{array:i}=this.#r.variants[0].outputs[0];this.#o.
readNow(i,i.textures.map(o=>e.texture(o)))}};function $e({inputs:n,outputs:e,passes:t,status:r}){return[...n.flatMap(({array:s,tensor:i,image:o})=>[s.passes,i?.
passes,o?.passes]),t,...e.flatMap(({array:s,image:i})=>[s.passes,i?.passes,i?.show]),r?.port.array.passes].flatMap(s=>s??[])}var Ce={webgl:pe};async function Qt(n,e={}){let t=new T(n),r=await t.manifest(),s=new E(e.onProgress),i=[];for(let o of Ue(r,e)){let a=new AbortController,u;try{
return u=await Ce[o.target](r,o,e),await u.prepare(Ne(t,r,o,s,a.signal)),s.finish(),De(u,o)}catch(f){if(a.abort(),u?.dispose(),!(f instanceof b))throw f;i.push(
f.message)}}throw new Error(`${i.join(`
`)}
No profile that was tried fits this device. Open the bundle's capabilities.html on it, and add the report that it saves to the export's profiles`)}function Ue({
profiles:n},e){let t=n.filter(({name:r})=>!e.profile||e.profile===r);if(!t.length){let r=n.map(({name:s})=>s).join(", ");c(`the bundle has no profile ${e.profile}\
, only ${r}`)}return t}function Ne(n,e,t,r,s){r.restart(t.weights.reduce((a,u)=>a+e.weights[u].bytes,0));let i=a=>s.aborted||r.advance(a);async function o(a){let u=e.
weights[a],f=0;function d(y){i(y-f),f=y}let m=await n.weights(u,e.files?.[u.name],s,d);return d(u.bytes),m}return{async weights(){let a=[];return await Promise.
all(t.weights.map(async u=>{a[u]=await o(u)})),a},compiling(a){return r.expect(a.length*5e4),Promise.all(a.map(u=>u.then(()=>i(5e4))))}}}function De(n,e){return{
gl:n.handles.gl,canvas:n.handles.canvas,profile:e.name,sizes:e.sizes,run:se.bind(null,n,e.variants),dispose:()=>n.dispose()}}export{Qt as load};

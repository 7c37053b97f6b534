// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.
var b=class extends Error{constructor(e,t){super(`glconv: profile ${e} needs ${t}`)}};function c(n){throw new Error(`glconv: ${n}`)}function B(n){return n?.message??
String(n)}function K(n){let e=n.profiles.map(t=>({...t,target:"webgl",variants:t.variants.map(we)}));return{...n,profiles:e}}function we({inputs:n,outputs:e,passes:t}){return{
inputs:n.map(xe),statics:[],outputs:e.map(r=>({...r,array:r})),passes:t}}function xe(n){let{image:e,textures:t}=n;return{...n,array:{...n,passes:[]},image:e&&{...e,
standIns:t.map((r,s)=>[r,e.textures[s]])}}}var T="model.json",G="Check the path given to load, and that the whole exported folder is served",$="Export or upload the bundle again",E=class{#e;constructor(e){
this.#e=e}async manifest(){let e=new TextDecoder().decode(await this.#r(T)),t;try{t=JSON.parse(e)}catch{c(`${this.#t(T)} is truncated or damaged. ${$}`)}if(t?.glconv||
c(`${this.#t(T)} is not glconv's. ${G}`),t.glconv===1)return K(t);if(t.glconv===2)return t;c(`${T} has format version ${t.glconv}, and this glconv.js reads up t\
o ${2}. Use the glconv.js that was exported with it`)}async weights({name:e,bytes:t},r,s,i){let o=await this.#r(e,s,i),a=`${this.#t(e)} is truncated or damaged`;
return o.byteLength!==t&&c(`${a}: ${o.byteLength} of ${t} bytes. ${$}`),r&&crypto.subtle&&r!==await ve(o)&&c(`${a}: its contents are not those that were exporte\
d. ${$}`),o}#t(e){let t=this.#e;return typeof t=="function"?e:`${t}`.replace(/[^/]$/,"$&/")+e}async#r(e,t,r){let s=this.#e,i=this.#t(e),o=f=>c(`${i} did not arr\
ive (${B(f)}). Check the connection, and try again`),a;if(typeof s=="function"){let f=await(async()=>s(e))().catch(d=>c(`the function given to load cannot read ${e}\
: ${B(d)}`));if(f instanceof ArrayBuffer)return f;a=new Response(f??c(`the function given to load has no ${e}`))}else a=await fetch(i,{cache:"no-cache",signal:t}).
catch(o),a.ok||c(`${i}: HTTP ${a.status}. ${G}`);let u=await Te(a,r).arrayBuffer().catch(o);return/^\s*<(!doctype|html|head|script|meta)/i.test(Ee(u))&&c(`${i} \
is missing: the server sent a web page in its place. ${G}`),u}};function Te(n,e){if(!e||!n.body)return n;let t=0,r=new TransformStream({transform(s,i){t+=s.length,
e(t),i.enqueue(s)}});return new Response(n.body.pipeThrough(r))}function Ee(n){return new TextDecoder().decode(n.slice(0,64))}async function ve(n){let e=new Uint8Array(
await crypto.subtle.digest("SHA-256",n));return Array.from(e,t=>t.toString(16).padStart(2,"0")).join("")}var v=class{#e;#t=0;#r=0;#i=0;constructor(e){this.#e=e}restart(e){this.#r=e,this.#i=0}expect(e){this.#r+=e}advance(e){this.#i+=e,this.#n(.98*Math.min(this.#i/this.#r,
1))}finish(){this.#n(1)}#n(e){e>this.#t&&(this.#t=e,this.#e?.(e))}};function z(n,e,t){let{name:r,image:s}=n,{data:i,flipY:o=!1,mean:a=s.mean,std:u=s.std}=e,f=i;((f.readyState??2)<2||f.complete===!1)&&c(`${r} is not loaded yet`);
let{width:d=f.videoWidth??f.naturalWidth??f.displayWidth??f.width,height:l=f.videoHeight??f.naturalHeight??f.displayHeight??f.height}=e;d&&l&&d<=t&&l<=t||c(`${r}\
 needs a width and height of 1 to ${t}, not ${d} and ${l}`);let h=e.crop??[0,0,d,l],m=[d,l,+o,0,...h,...X(a),...X(u)];return{source:i,width:d,height:l,settings:m}}
function X(n){return[0,1,2,3].map(e=>typeof n=="number"?n:n[e]??n[0])}var U="trimmed";function w(n){c(`${n} gave NaN, most likely as a layer overflowed half floats. Compile with samples= like this input, or export a float32 profil\
e`)}async function Y(n,{overflow:e},t){t?e&&(await n.toArray(e.port))[0]&&w("the run"):n.watchOverflow?.()}async function j(n,e){if(!e)return new Map;let{port:t,
checks:r,trims:s}=e,i=await n.toArray(t);for(let[o,a]of r.entries())i[o]&&c(a);return new Map(s.map(([o,a],u)=>[o,{axis:a,size:i[r.length+u]}]))}function C(n,e){
return n.map((t,r)=>r===e?.axis?e.size:t)}function N(n,e,t){if(!t)return n;let r=e.slice(t.axis+1).reduce((s,i)=>s*i,1);return n.filter((s,i)=>i%(e[t.axis]*r)<t.
size*r)}function q(n,e,t){return t?{device:n.device,layout:U,check:()=>n.check(),read:async()=>N(await n.read(),e,t),release:()=>n.release()}:n}var A=Symbol.for("glconv.storage"),J=new FinalizationRegistry(n=>n.release()),S=class{shape;[A];constructor(e,t){this.shape=e,this[A]=t,J.register(this,t,this)}async read(){
let e=this[A]??c("the tensor is disposed");return e.check(),e.read()}dispose(){J.unregister(this),this[A]?.release(),this[A]=null}};function Q(n,e){if(A in n)return n[A]??
c(`the tensor for ${e} is disposed`)}function Z(n,e){(!e||typeof e!="object")&&c("run takes an object of inputs by name");for(let t of n.statics)Se(t,e[t.name]);return n.inputs.map(({name:t})=>ee(t,
e[t]))}function ee(n,e){let t=e?.constructor===Object?e:{data:e},{shape:r}=t,s=t.data;if(typeof s=="number")return{kind:"array",values:[s],shape:r};if(s instanceof
BigInt64Array||s instanceof BigUint64Array)return{kind:"array",values:Float64Array.from(s,Number),shape:r};if(Array.isArray(s)||ArrayBuffer.isView(s))return{kind:"\
array",values:s,shape:r};if(!s||typeof s!="object")return{kind:"other",value:s};s instanceof Promise&&c(`${n} is a promise: await it first`);let i=Q(s,n);return i?
{kind:"tensor",storage:i,shape:s.shape}:{kind:"image",settings:t,shape:r}}function Se({name:n,values:e},t){if(t===void 0)return;let r=ee(n,t),s=r.kind==="array"?
Array.from(r.values):void 0;`${s?.map(Math.fround)}`!=`${e.map(Math.fround)}`&&c(`${n} shapes the graph, so the export fixed it at [${e}], and it cannot be ${s?
`[${s}]`:"anything else"}. Export again with that value in sample=`)}function te(n,e,t,r){r.kind==="array"?e.feedArray(t,r.values):r.kind==="tensor"?(Pe(n,t,r.storage),
e.feedTensor(t,r.storage)):r.kind==="image"&&e.feedImage(t,z(t,r.settings,n.maxImageSide))}function Pe({handles:n},{name:e,tensor:t},r){t||c(`${e} takes no tens\
or in a bundle of format version 1. Export it again`),r.check(),r.device!==n.gl&&c(`the tensor for ${e} is on another device. Load the second model with { gl: f\
irst.gl }, or feed \`await tensor.read()\``),r.layout===U&&c(`the size of the tensor for ${e} depends on the data. Feed \`await tensor.read()\``),r.layout!==t.layout&&
c(`the tensor for ${e} is stored as another profile needs it. Load both models with the same profile, or feed \`await tensor.read()\``)}function ne({outputs:n},{to:e="array",output:t}){let r=i=>(t??i)===i;if(typeof e=="string"){let i=n.filter(o=>r(o.name)&&D(o,e));return i.length||re(n,t,e),i.map(
(o,a)=>[o,e==="canvas"&&a?"texture":e])}let s=Object.entries(e).filter(([i])=>r(i));return s.length||c(`\`to\` names no ${t??"output"}`),s.filter(([,i])=>i==="c\
anvas").length>1&&c('only one output can go to "canvas". The others can go to "texture"'),s.map(([i,o])=>[n.find(a=>a.name===i&&D(a,o))??re(n,i,o),o])}function D(n,e){
return e==="texture"||e==="canvas"?!!n.image:e==="array"||e==="tensor"&&!!n.tensor}function re(n,e,t){let r=i=>["array","tensor","texture","canvas"].filter(o=>D(
i,o)).join(", "),s=n.map(i=>`${i.name} (${r(i)})`).join(", ");c(`the model has no ${e??"output"} that can go to ${t}. Its outputs are ${s}`)}async function se(n,e,t,{
range:r},s){let{name:i,shape:o,image:a}=e;if(t==="tensor"){let f=n.toTensor(e);try{let d=(await s).get(i);return new S(C(o,d),q(f,o,d))}catch(d){throw f.release(),
d}}if(t==="array"||!a){let[f,d]=await Promise.all([n.toArray(e),s]),l=d.get(i);return{data:N(f,o,l),shape:C(o,l)}}let u=n.toTexture(e,r??a.range);return t==="ca\
nvas"&&n.toCanvas(e),await s,{data:u,width:a.width,height:a.height}}function oe(n,e){let t=n.filter(({inputs:i})=>i.every((o,a)=>Re(e[a],o))),r=t.map(({inputs:i})=>ie(i.filter((o,a)=>e[a].kind==="array")));if(new Set(r).size===1)
return t[0];let s=`the model takes ${n.map(({inputs:i})=>ie(i)).join(" or ")}`;t.length&&c(`${s}: pass { data, shape }`),c(`${s}, not ${e.map(Le).join(", ")}`)}
function Re(n,e){return n.shape&&`${n.shape}`!=`${e.shape}`?!1:n.kind==="array"?n.values.length===e.size:n.kind==="tensor"||n.kind==="image"&&!!e.image}function ie(n){
return n.map(({name:e,shape:t})=>`${e} [${t}]`).join(", ")}function Le(n){let e=n.shape?` [${n.shape}]`:"";return n.kind==="array"?`${n.values.length} values${e}`:
n.kind==="tensor"?`a tensor${e}`:`${n.kind==="image"?n.settings.data:n.value}${e}`}async function ae(n,e,t,r={}){let s=Z(e[0],t),i=oe(e,s),o=ne(i,r),a=n.begin(i);for(let[h,m]of i.inputs.entries())te(n,a,m,s[h]);a.compute();let u=!!i.status||o.
some(([,h])=>h==="array"),f=[Y(a,i,u),j(a,i.status)],d=Promise.all(f).then(([,h])=>h),l=o.map(async([h,m])=>[h.name,await se(a,h,m,r,d)]);return Object.fromEntries(
await Promise.all(l))}function ue(){return globalThis.document?.createElement("canvas")??new OffscreenCanvas(1,1)}function fe(n,e,t){(n.width!==e||n.height!==t)&&Object.assign(n,{width:e,
height:t})}function y(n){return"texStorage2D"in n}var x=Symbol.for("glconv.users");function ce(n,e){let t=e.gl;if(!t){let r=e.canvas??ue(),s={antialias:!1};if(t=r.getContext(
"webgl2",s)??r.getContext("webgl",s),!t)throw new b(n.name,"WebGL, and the canvas has no WebGL");e.canvas||(t[x]=0)}return t[x]!==void 0&&t[x]++,t}function de(n){
n[x]&&!--n[x]&&n.getExtension("WEBGL_lose_context")?.loseContext()}function me(n,e){if(e.webgl===2&&!y(n))return"WebGL2";let t=n.getShaderPrecisionFormat(n.FRAGMENT_SHADER,
n.HIGH_FLOAT);if(!t||t.precision<23)return"highp";for(let[r,s]of Object.entries(e.limits))if(!(n.getParameter(n[r])>=s))return`${r} of ${s}`;return e.extensions[+y(
n)].find(r=>!r.filter(s=>n.getExtension(s)).length)?.join(" or ")}var Fe=["CULL_FACE","DEPTH_TEST","STENCIL_TEST","DITHER","SAMPLE_COVERAGE","SAMPLE_ALPHA_TO_CO\
VERAGE","RASTERIZER_DISCARD"],_e=["UNPACK_FLIP_Y_WEBGL","UNPACK_PREMULTIPLY_ALPHA_WEBGL","UNPACK_IMAGE_HEIGHT","UNPACK_SKIP_IMAGES","UNPACK_ROW_LENGTH","UNPACK_\
SKIP_PIXELS","UNPACK_SKIP_ROWS","PACK_ROW_LENGTH","PACK_SKIP_PIXELS","PACK_SKIP_ROWS"];function le(n){for(let e of Fe)n[e]&&n.disable(n[e]);for(let e of _e)n[e]&&
n.pixelStorei(n[e],0);n.enable(n.SCISSOR_TEST),n.colorMask(!0,!0,!0,!0),n.blendEquation(n.FUNC_ADD),n.blendFunc(n.ONE,n.ONE),y(n)&&(n.bindBuffer(n.PIXEL_UNPACK_BUFFER,
null),n.bindBuffer(n.PIXEL_PACK_BUFFER,null))}function P(){return globalThis.scheduler?.postTask(()=>{},{delay:1})??new Promise(n=>setTimeout(n))}var R=class{#e;#t;#r;#i;#n=new Map;constructor(e,t,r,s){this.#e=e,this.#t=t,this.#r=r,this.#i=s}feedArray({array:e},t){this.#t.upload(e,t),this.#e.draw(e.passes)}feedTensor(e,t){
let{textures:r,standIns:s}=e.tensor;s.length&&!t.isHalf?this.feedArray(e,t.readNow()):this.#s(e.tensor,new Map(r.map((i,o)=>[i,t.textures[o]])))}feedImage({image:e},{
source:t,settings:r}){let{gl:s}=this.#e,i=new Map;t instanceof WebGLTexture?i.set(e.source,{handle:t,kind:s.TEXTURE_2D}):(s.bindTexture(s.TEXTURE_2D,this.#e.texture(
e.source).handle),s.pixelStorei(s.UNPACK_COLORSPACE_CONVERSION_WEBGL,s.BROWSER_DEFAULT_WEBGL),s.texImage2D(s.TEXTURE_2D,0,s.RGBA,s.RGBA,s.UNSIGNED_BYTE,t)),this.#s(
e,i,r)}compute(){this.#e.draw(this.#r.passes,this.#n)}watchOverflow(){let e=this.#r.overflow?.alarm;e?.length&&this.#e.alarms.watch(()=>this.#e.draw(e))}toArray({
array:e}){this.#e.draw(e.passes,this.#n);let t=r=>this.#n.get(r)??this.#e.texture(r);return this.#t.read(e,e.textures.map(t))}toTensor({array:e,tensor:t}){let r=this.#e,
s=this.#t,i=new Map(e.textures.map(a=>[a,r.borrow(a)])),o=[...i.values()];return r.draw(e.passes,new Map([...this.#n,...i])),{...t,device:r.gl,textures:o,check:()=>r.
check(),read:async()=>{r.begin();let a=await s.read(e,o);return this.#r.overflow&&a.some(Number.isNaN)&&w("the tensor's run"),a},readNow:()=>s.readNow(e,o),release(){
for(let[a,u]of i)r.giveBack(a,u)}}}toTexture({image:e},t){return this.#e.draw(e.passes,this.#n,[...t,0,0]),this.#e.texture(e.texture).handle}toCanvas({image:e}){
this.#i&&fe(this.#e.gl.canvas,e.width,e.height),this.#e.draw(e.show)}#s({passes:e,standIns:t},r,s){this.#e.draw(e,r,s);for(let[i,o]of t)this.#n.set(i,this.#e.texture(
o))}};function g(n,e,t){return n.has(e)||n.set(e,t()),n.get(e)}var Oe={float32:Float32Array,float16:Uint16Array,bfloat16:Uint16Array,int16:Int16Array,uint16:Uint16Array,int8:Int8Array,uint8:Uint8Array},Ie=Float32Array.of(1),
he;function W(n,e,t){let r=n[e],s=o=>W(n,o,t);if("type"in r){let o=new Oe[r.type](t[r.file],r.offset,r.size);return ke(o,r.type)}let i=new Float32Array(r.size);
if("mask"in r){let[o,a]=[r.mask,r.values].map(s);for(let u=0,f=0;u<i.length;u++)o[u>>3]>>(u&7)&1&&(i[u]=a[f++])}else for(let o of r.terms)Be(i,o,o.of.map(s));return i}
function ke(n,e){if(n instanceof Float32Array)return n;if(e==="bfloat16")return new Float32Array(new Uint32Array(n).map(r=>r<<16).buffer);let t=new Float32Array(
n);if(e==="float16"){he??=new Float32Array(65536).map((r,s)=>Me(s));for(let r=0;r<t.length;r++)t[r]=he[n[r]]}return t}function Me(n){let[e,t]=[n>>10&31,n&1023],
r=(e?1024+t:2*t)*2**(e-25);return(n>>15?-1:1)*(e<31?r:t?NaN:1/0)}function Be(n,{starts:e,loops:t},[r,s=Ie]){let i=m=>m.reduce((p,[M])=>p*M,1),o=t.length;for(;i(
t.slice(o))<i(t.slice(0,o));)o--;let[a,u,f]=[0,1,2].map(m=>pe(t.slice(0,o),m,e[m])),[d,l,h]=[0,1,2].map(m=>pe(t.slice(o),m));for(let m=0;m<a.length;m++)for(let p=0;p<
d.length;p++)n[a[m]+d[p]]+=r[u[m]+l[p]]*s[f[m]+h[p]]}function pe(n,e,t=0){let r=Int32Array.of(t);for(let[s,...i]of n){let[o,a]=[r,i[e]??0];r=new Int32Array(o.length*
s);for(let u=0,f=0;u<o.length;u++)for(let d=0;d<s;d++)r[f++]=o[u]+d*a}return r}var Ge=16,L=class{#e;#t=[];constructor(e){this.#e=e}watch(e){if(this.#t.length>=Ge)return;let t=this.#e,r=t.createQuery();t.beginQuery(t.ANY_SAMPLES_PASSED,r),e(),
t.endQuery(t.ANY_SAMPLES_PASSED),this.#t.push(r)}check(){let e=this.#e,t=0;for(;this.#t.length&&e.getQueryParameter(this.#t[0],e.QUERY_RESULT_AVAILABLE);)t|=e.getQueryParameter(
this.#t[0],e.QUERY_RESULT),e.deleteQuery(this.#t.shift());t&&w("an earlier run")}dispose(){for(let e of this.#t.splice(0))this.#e.deleteQuery(e)}};var F=class{#e;#t;#r;#i=new Map;#n=new Map;#s=new Map;constructor(e,t,r){this.#e=e,this.#t=t,this.#r=r}async compile(e){let t=this.#e,r=t.getExtension("KHR_para\
llel_shader_compile"),s=this.#a(e.program);do await P();while(r&&t.getProgramParameter(s,r.COMPLETION_STATUS_KHR)===!1)}get(e){return g(this.#s,e.program,()=>this.#u(
e))}dispose(){this.#e.useProgram(null);for(let e of this.#n.values())this.#e.deleteProgram(e);for(let e of this.#i.values())this.#e.deleteShader(e)}#o(e,t){return g(
this.#i,e,()=>{let r=this.#e.createShader(t);return this.#e.shaderSource(r,e),this.#e.compileShader(r),r})}#a(e){return g(this.#n,e,()=>{let t=this.#e,[r,s]=this.#t[e],
i=t.createProgram();return t.attachShader(i,this.#o(r,t.VERTEX_SHADER)),t.attachShader(i,this.#o(s,t.FRAGMENT_SHADER)),t.bindAttribLocation(i,0,"corner"),t.linkProgram(
i),i})}#u({program:e,layer:t,samplers:r}){let s=this.#e,i=this.#a(e);if(!s.getProgramParameter(i,s.LINK_STATUS)){let a=this.#o(this.#t[e][1],s.FRAGMENT_SHADER),
u=s.getShaderInfoLog(a)||s.getProgramInfoLog(i);this.#r(`layer ${t} to compile: ${u}`)}let o=a=>s.getUniformLocation(i,a);s.useProgram(i);for(let[a,[u]]of r.entries())
s.uniform1i(o(u),a);return{handle:i,uniforms:o("u"),settings:o("settings")}}};var $e=36193,_=class{handle;kind;spec;#e;#t;#r=new Map;constructor(e,t){let{width:r,height:s,layers:i,format:o,filter:a}=t,u=i>1?e.TEXTURE_2D_ARRAY:e.TEXTURE_2D,
f=o==="RGBA32F"?e.FLOAT:e.HALF_FLOAT??$e;this.handle=e.createTexture(),this.kind=u,this.spec=t,this.#e=e,this.#t=o==="RGBA8"?e.UNSIGNED_BYTE:f,e.bindTexture(u,this.
handle),e.texParameteri(u,e.TEXTURE_MIN_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_MAG_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_WRAP_S,e.CLAMP_TO_EDGE),e.texParameteri(
u,e.TEXTURE_WRAP_T,e.CLAMP_TO_EDGE),i>1?e.texStorage3D(u,1,e[o],r,s,i):y(e)&&r?e.texStorage2D(u,1,e[o],r,s):e.texImage2D(u,0,e.RGBA,r||3,s||3,0,e.RGBA,this.#t,null)}write(e,t=0){
let r=this.#e,{width:s,height:i,layers:o,format:a}=this.spec,u=new(a==="RGBA16F"?Uint16Array:Float32Array)(e,t);r.bindTexture(this.kind,this.handle),o>1?r.texSubImage3D(
this.kind,0,0,0,0,s,i,o,r.RGBA,this.#t,u):r.texSubImage2D(this.kind,0,0,0,s,i,r.RGBA,this.#t,u)}bindAsTarget(e){let t=this.#e,r=this.#r.get(e),s=r??t.createFramebuffer();
if(t.bindFramebuffer(t.FRAMEBUFFER,s),r)return;this.#r.set(e,s);let i=Array.from({length:e},(o,a)=>t.COLOR_ATTACHMENT0+a);for(let[o,a]of i.entries())this.spec.layers>
1?t.framebufferTextureLayer(t.FRAMEBUFFER,a,this.handle,0,o):t.framebufferTexture2D(t.FRAMEBUFFER,a,t.TEXTURE_2D,this.handle,0);y(t)&&t.drawBuffers(i)}dispose(){
for(let e of this.#r.values())this.#e.deleteFramebuffer(e);this.#e.deleteTexture(this.handle)}};var O=class{gl;programs;alarms;#e;#t;#r;#i;#n=new Map;#s=new Map;#o=new Map;#a=[];#u;#f;constructor(e,t,r,s){this.gl=e,this.programs=new F(e,t.programs,i=>this.
refuse(i)),this.alarms=new L(e),this.#e=r,this.#t=t.textures,this.#r=t.recipes,this.#i=s}check(){this.#f&&c(this.#f),this.gl.isContextLost()&&c("the context is \
lost")}refuse(e){throw this.check(),new b(this.#e.name,e)}begin(){this.check(),this.#u??=this.#d(),this.#u(),le(this.gl)}texture(e){return g(this.#n,e,()=>{let t=this.#c(
e),{recipe:r,file:s,offset:i}=t.spec;if(r!==void 0){let o=W(this.#r,r,this.#i);t.write(o.buffer,o.byteOffset)}else s!==void 0&&t.write(this.#i[s],i);return t})}borrow(e){
return this.#s.get(e)?.pop()??this.#c(e)}giveBack(e,t){g(this.#s,e,()=>[]).push(t)}createBuffer(){let e=this.gl.createBuffer();return this.#a.push(()=>this.gl.deleteBuffer(
e)),e}draw(e,t,r,s=!1){let{gl:i}=this,o=a=>t?.get(a)??this.texture(a);for(let a of e){let u=this.programs.get(a);a.target===null?i.bindFramebuffer(i.FRAMEBUFFER,
null):o(a.target).bindAsTarget(a.layers);for(let[p,[,M]]of a.samplers.entries()){i.activeTexture(i.TEXTURE0+p),i.bindSampler?.(p,null);let{kind:be,handle:Ae}=o(
M);i.bindTexture(be,Ae)}if(i.useProgram(u.handle),u.uniforms){let p=g(this.#o,a,()=>new Float32Array(a.uniforms));i.uniform4fv(u.uniforms,p)}u.settings&&r&&i.uniform4fv(
u.settings,r);let[f,d,l,h]=a.region??[0,0,i.drawingBufferWidth,i.drawingBufferHeight],m=a.region?2:1;i.viewport(f,d,m*l,m*h),i.scissor(f,d,s?1:l,s?1:h),a.blend?
i.enable(i.BLEND):i.disable(i.BLEND),i.drawArrays(i.TRIANGLES,0,3)}}abandon(){this.#f="the context is lost, or was since, and the model's tensors with it"}dispose(){
this.#f="the model is disposed",this.programs.dispose(),this.alarms.dispose();for(let e of this.#a.splice(0))e()}#c(e){let t=new _(this.gl,this.#t[e]);return this.#a.
push(()=>t.dispose()),t}#d(){let{gl:e}=this,t=y(e)?null:e.getExtension("OES_vertex_array_object"),r=t?t.createVertexArrayOES():e.createVertexArray(),s=()=>t?t.bindVertexArrayOES(
r):e.bindVertexArray(r);return this.#a.push(()=>t?t.deleteVertexArrayOES(r):e.deleteVertexArray(r)),s(),e.bindBuffer(e.ARRAY_BUFFER,this.createBuffer()),e.bufferData(
e.ARRAY_BUFFER,new Float32Array([-1,-1,1,-1,-1,1]),e.STATIC_DRAW),e.enableVertexAttribArray(0),e.vertexAttribPointer(0,2,e.FLOAT,!1,0,0),s}};var I=class{#e;#t;#r=new Int32Array;constructor({runs:e}){if(this.#e=e.reduce((r,[s])=>r+s,0),e.every(([,r,s],i)=>i?r===1&&s===1:!s)){this.#t=[[0,0,this.#e]];return}
let t=Ue(e,this.#e);this.#t=Ce(t),this.#t||(this.#r=t)}scatter(e,t){if(this.#t){let s=e instanceof Float32Array?e:new Float32Array(e);for(let[i,o,a]of this.#t)t.
set(s.subarray(i,i+a),o)}let r=this.#r;for(let s=0;s<r.length;s++)t[r[s]]=e[s]}gather(e){let t=new Float32Array(this.#e);for(let[s,i,o]of this.#t??[])t.set(e.subarray(
i,i+o),s);let r=this.#r;for(let s=0;s<r.length;s++)t[s]=e[r[s]];return t}};function Ue(n,e){let t=new Int32Array(e),r=0;for(let[s,i,o]of n)for(let a=r+s;r<a;r++)
t[r]=t[r-i]+o;return t}function Ce(n){let e=[];for(let t=0,r=1;t<n.length;t=r++){for(;r<n.length&&n[r]===n[r-1]+1;)r++;if(e.push([t,n[t],r-t]),e.length*32>n.length)
return}return e}var Ne={FLOAT:Float32Array,UNSIGNED_INT:Uint32Array,UNSIGNED_BYTE:Uint8Array},k=class{#e;#t=new Map;#r=new Map;#i=new Map;constructor(e){this.#e=e}upload(e,t){let{
textures:r}=e;if(!r.length)return;let s=this.#o(e);this.#s(e).scatter(t,s);for(let[i,o]of r.entries())this.#e.texture(o).write(s.buffer,i*s.byteLength/r.length)}async read(e,t){
let{gl:r}=this.#e;if(!y(r)||!t.length)return this.readNow(e,t);let s=this.#o(e),i=g(this.#i,e,()=>[]),o=i.pop()??this.#e.createBuffer();return r.bindBuffer(r.PIXEL_PACK_BUFFER,
o),r.bufferData(r.PIXEL_PACK_BUFFER,s.byteLength,r.STREAM_READ),this.#n(e,t,a=>a),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),await this.finished(),r.bindBuffer(r.PIXEL_PACK_BUFFER,
o),r.getBufferSubData(r.PIXEL_PACK_BUFFER,0,s),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),i.push(o),this.#e.check(),this.#s(e).gather(s)}readNow(e,t){let r=this.#o(
e),s=Ne[e.pixels[1]];return this.#n(e,t,i=>new s(r.buffer,i)),this.#e.check(),this.#s(e).gather(r)}async finished(){let{gl:e}=this.#e,t=e.fenceSync(e.SYNC_GPU_COMMANDS_COMPLETE,
0);e.flush();try{do await P(),this.#e.check();while(e.getSyncParameter(t,e.SYNC_STATUS)===e.UNSIGNALED)}finally{e.deleteSync(t)}}#n({pixels:[e,t],length:r},s,i){
let{gl:o}=this.#e;for(let[a,u]of s.entries()){let{width:f,height:d,layers:l}=u.spec,h=4*r/s.length/l;u.bindAsTarget(l);for(let m=0;m<l;m++){o.readBuffer?.(o.COLOR_ATTACHMENT0+
m);let p=i((a*l+m)*h);o.readPixels(0,0,f,d,o[e],o[t],p)}}}#s(e){return g(this.#t,e,()=>new I(e))}#o(e){return g(this.#r,e,()=>new Float32Array(e.length))}};async function ye(n,e,t){return new V(n,e,t)}var V=class{handles;maxImageSide=0;#e;#t;#r;#i;#n=[];#s;#o;#a=!1;#u=!1;constructor(e,t,r){let s=ce(t,r);this.handles=
{gl:s,canvas:s.canvas},this.#e=s,this.#t=e,this.#r=t,this.#i=!r.gl,this.#c(),s.canvas.addEventListener("webglcontextlost",this.#f)}async prepare(e){let t=this.#d(),
r=this.#r.variants.flatMap(De);this.#m(r);let i=[...new Map(r.map(a=>[a.program,a])).values()].map(async a=>{await t.programs.compile(a),t.check(),t.programs.get(
a)}),[o]=await Promise.all([e.weights(),e.compiling(i)]);Object.assign(this.#n,o),await this.#l(t,r)}begin(e){let t=this.#d();return t.alarms.check(),new R(t,this.#o,
e,this.#i)}dispose(){this.#u||(this.#u=!0,this.#e.canvas.removeEventListener("webglcontextlost",this.#f),this.#s.dispose(),this.#n.length=0,de(this.#e))}#f=e=>{
e.preventDefault(),this.#s.abandon(),this.#c()};#c(){this.#s=new O(this.#e,this.#t,this.#r,this.#n),this.#o=new k(this.#s),this.#a=!1}#d(){let e=this.#s;if(!this.#a){
e.check();let t=me(this.#e,this.#r);t&&e.refuse(t),this.maxImageSide=this.#e.getParameter(this.#e.MAX_TEXTURE_SIZE),this.#a=!0}return e.begin(),e}#m(e){let t=this.#e,
r=new Set;for(let{target:s,layers:i}of e){if(s===null||r.has(`${s} ${i}`))continue;r.add(`${s} ${i}`);let o=this.#s.texture(s);o.bindAsTarget(i),t.checkFramebufferStatus(
t.FRAMEBUFFER)!==t.FRAMEBUFFER_COMPLETE&&this.#s.refuse(`a framebuffer of ${i} ${o.spec.format}`)}}async#l(e,t){let r=this.#e;e.begin();let s=t.filter(({target:o})=>o!==
null);if(e.draw(s,void 0,void 0,!0),r.getError()===r.OUT_OF_MEMORY&&e.refuse("more memory"),y(r))return this.#o.finished();let{array:i}=this.#r.variants[0].outputs[0];
this.#o.readNow(i,i.textures.map(o=>e.texture(o)))}};function De({inputs:n,outputs:e,passes:t,status:r,overflow:s}){return[...n.flatMap(({array:i,tensor:o,image:a})=>[
i.passes,o?.passes,a?.passes]),t,...e.flatMap(({array:i,image:o})=>[i.passes,o?.passes,o?.show]),r?.port.array.passes,s?.port.array.passes,s?.alarm].flatMap(i=>i??
[])}var We={webgl:ye};async function ar(n,e={}){let t=new E(n),r=await t.manifest(),s=new v(e.onProgress),i=[];for(let o of Ve(r,e)){let a=new AbortController,u;try{
return u=await We[o.target](r,o,e),await u.prepare(Ke(t,r,o,s,a.signal)),s.finish(),He(u,o)}catch(f){if(a.abort(),u?.dispose(),!(f instanceof b))throw f;i.push(
f.message)}}throw new Error(`${i.join(`
`)}
No profile that was tried fits this device. Open the bundle's capabilities.html on it, and add the report that it saves to the export's profiles`)}function Ve({
profiles:n},e){let t=n.filter(({name:r})=>!e.profile||e.profile===r);if(!t.length){let r=n.map(({name:s})=>s).join(", ");c(`the bundle has no profile ${e.profile}\
, only ${r}`)}return t}function Ke(n,e,t,r,s){r.restart(t.weights.reduce((a,u)=>a+e.weights[u].bytes,0));let i=a=>s.aborted||r.advance(a);async function o(a){let u=e.
weights[a],f=0;function d(h){i(h-f),f=h}let l=await n.weights(u,e.files?.[u.name],s,d);return d(u.bytes),l}return{async weights(){let a=[];return await Promise.
all(t.weights.map(async u=>{a[u]=await o(u)})),a},compiling(a){return r.expect(a.length*5e4),Promise.all(a.map(u=>u.then(()=>i(5e4))))}}}function He(n,e){return{
gl:n.handles.gl,canvas:n.handles.canvas,profile:e.name,sizes:e.sizes,run:ae.bind(null,n,e.variants),dispose:()=>n.dispose()}}export{ar as load};

// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.
var T=class extends Error{constructor(e,t){super(`glconv: profile ${e} needs ${t}`)}};function f(n){throw new Error(`glconv: ${n}`)}function X(n){return n?.message??
String(n)}function le(n){let e=n.profiles.map(t=>({...t,target:"webgl",variants:t.variants.map(Ke)}));return{...n,profiles:e}}function Ke({inputs:n,outputs:e,passes:t}){return{
inputs:n.map(ze),statics:[],outputs:e.map(r=>({...r,array:r})),passes:t}}function ze(n){let{image:e,textures:t}=n;return{...n,array:{...n,passes:[]},image:e&&{...e,
maxReduction:16,standIns:t.map((r,s)=>[r,e.textures[s]])}}}var I="model.json",Y="Check the path given to load, and that the whole exported folder is served",j="Export or upload the bundle again",M=class{#e;constructor(e){
this.#e=e}async manifest(){let e=new TextDecoder().decode(await this.#r(I)),t;try{t=JSON.parse(e)}catch{f(`${this.#t(I)} is truncated or damaged. ${j}`)}if(t?.glconv||
f(`${this.#t(I)} is not glconv's. ${Y}`),t.glconv===1)return le(t);if(t.glconv===2)return t;f(`${I} has format version ${t.glconv}, and this glconv.js reads up \
to ${2}. Use the glconv.js that was exported with it`)}async weights({name:e,bytes:t},r,s,o){let a=await this.#r(e,s,o),i=`${this.#t(e)} is truncated or damaged`;
return a.byteLength!==t&&f(`${i}: ${a.byteLength} of ${t} bytes. ${j}`),r&&crypto.subtle&&r!==await je(a)&&f(`${i}: its contents are not those that were exporte\
d. ${j}`),a}#t(e){let t=this.#e;return typeof t=="function"?e:`${t}`.replace(/[^/]$/,"$&/")+e}async#r(e,t,r){let s=this.#e,o=this.#t(e),a=c=>f(`${o} did not arr\
ive (${X(c)}). Check the connection, and try again`),i;if(typeof s=="function"){let c=await(async()=>s(e))().catch(m=>f(`the function given to load cannot read ${e}\
: ${X(m)}`));if(c instanceof ArrayBuffer)return c;i=new Response(c??f(`the function given to load has no ${e}`))}else i=await fetch(o,{cache:"no-cache",signal:t}).
catch(a),i.ok||f(`${o}: HTTP ${i.status}. ${Y}`);let u=await Xe(i,r).arrayBuffer().catch(a);return/^\s*<(!doctype|html|head|script|meta)/i.test(Ye(u))&&f(`${o} \
is missing: the server sent a web page in its place. ${Y}`),u}};function Xe(n,e){if(!e||!n.body)return n;let t=0,r=new TransformStream({transform(s,o){t+=s.length,
e(t),o.enqueue(s)}});return new Response(n.body.pipeThrough(r))}function Ye(n){return new TextDecoder().decode(n.slice(0,64))}async function je(n){let e=new Uint8Array(
await crypto.subtle.digest("SHA-256",n));return Array.from(e,t=>t.toString(16).padStart(2,"0")).join("")}function q(n,e,t,r=[0,0,...e],s="stretch"){["stretch","contain","cover"].includes(s)||f(`the fit of ${n} is "stretch", "contain" or "cover", not ${s}`),r.length===
4&&r.every(Number.isFinite)&&r[2]>0&&r[3]>0||f(`the crop of ${n} is [x, y, width, height] with sides above 0, not [${r}]`);let o=t.map((a,i)=>a/r[2+i]);return t.
map((a,i)=>{let[u,c]=[r[i],r[2+i]],[m,l]=[u,c];if(s==="cover")l=a/Math.max(...o),m+=(c-l)/2;else if(s==="contain"){let h=Math.max(Math.round(c*Math.min(...o)),1);
l=c*a/h,m-=Math.floor((a-h)/2)*c/h}let d=Math.max(u,0);return{start:m,length:l,shownStart:d,shownEnd:Math.min(u+c,e[i])}})}function k(){return globalThis.document?.createElement("canvas")??new OffscreenCanvas(1,1)}function F(n,e,t){(n.width!==e||n.height!==t)&&Object.assign(n,{width:e,
height:t})}var J=65535;function Q(n){return n[Symbol.toStringTag]}function pe(n){return/Texture$/.test(Q(n))}function Z(n,e){let t=e.data;((t.readyState??2)<2||t.complete===
!1)&&f(`${n} is not loaded yet`);let{width:r=t.videoWidth??t.naturalWidth??t.displayWidth??t.width,height:s=t.videoHeight??t.naturalHeight??t.displayHeight??t.height}=e;
return r&&s&&r<=J&&s<=J||f(`${n} needs a width and height of 1 to ${J}, not ${r} and ${s}`),[r,s]}function ge({srcset:n,parentNode:e}){return!!n||e?.nodeName===
"PICTURE"}function ye(n,e){if(!ge(n))return[n,e];let{crossOrigin:t,currentSrc:r}=n,s=Object.assign(new Image,{crossOrigin:t,src:r});return s.naturalWidth?[s,[s.
naturalWidth,s.naturalHeight]]:[n,e]}function be(n){let{rotation:e,flip:t}=n;return Q(n)==="ImageBitmap"||!!e||!!t||ge(n)}function we(n,e,t,r){let s=n,[[o,a],[i,
u],[c,m]]=[e,t,r];if(Q(n)==="ImageData"){let l=he(i,u);l.putImageData(n,-o,-a),[s,o,a]=[l.canvas,0,0]}do{let l=c-- >0?.5:1,d=l===1&&m-- >0?.5:1;[i,u]=[Math.floor(
i*l)||1,Math.floor(u*d)||1];let h=he(i,u);h.scale(l,d),h.drawImage(s,-o,-a),s!==n&&ee(s),[s,o,a]=[h.canvas,0,0]}while(c>0||m>0);return s}function ee(n){F(n,0,0)}
function he(n,e){let t=k();return F(t,n,e),t.getContext("2d")??f(`this browser has no canvas of ${n} by ${e}: use a smaller image`)}function Ae({name:n,image:e},t,r,s){let{flipY:o=!1,mean:a=e.mean,std:i=e.std,bgr:u=e.bgr,fill:c=e.fill}=t;!e.size&&(t.fit||c||u)&&f(`${n} takes no fit, fill or \
bgr in a bundle of format version 1. Export it again`);let m=Z(n,t),l=e.size??m,[d,h]=ye(t.data,m),g=q(n,m,l,t.crop,t.fit??e.fit).map((P,w)=>xe(P,0,h[w]/m[w])),
p=g.map(({length:P},w)=>P/l[w]),x=(P,w)=>P>r||p[w]>e.maxReduction,v=!pe(d)&&(be(d)||h.some(x));if(v){let P=g.map((R,A)=>qe(R,p[A],h[A])),[w,K]=[0,1].map(R=>P.map(
A=>A[R])),me=K.map((R,A)=>Math.ceil(Math.log2(Math.max(R/r,p[A]/e.maxReduction,1)))),He=[w[0],o?h[1]-w[1]-K[1]:w[1]],z=we(d,He,K,me);[d,h]=[z,[z.width,z.height]],
g=g.map((R,A)=>xe(R,w[A],.5**me[A]))}let[S,E]=g,ce=[[...h,+o,+!!u],[S.start,E.start,S.length,E.length],te(a),te(i),c==null?[0,0,0,0]:[...te(c).slice(0,3),c[3]??
1],[S.shownStart,E.shownStart,S.shownEnd,E.shownEnd],[+!!e.isWhole,0,0,0]].flat();ce.every(Number.isFinite)||f(`the mean, std and fill of ${n} must be numbers`),
s({source:d,size:h,settings:ce}),v&&ee(d)}function Te({name:n,image:e},t){let r=e.size??f("a bundle of format version 1 maps no points. Export it again"),s=q(n,
Z(n,t),r,t.crop,t.fit??e.fit);return o=>Array.from(o,(a,i)=>s[i%2].start+a*s[i%2].length/r[i%2])}function xe({start:n,length:e,shownStart:t,shownEnd:r},s,o){let a=i=>(i-
s)*o;return{start:a(n),length:e*o,shownStart:a(t),shownEnd:a(r)}}function qe({start:n,length:e},t,r){let s=Math.max(t,1),o=Math.min(Math.max(Math.floor(n-s),0),
r-1);return[o,Math.max(Math.min(Math.ceil(n+e+s),r)-o,1)]}function te(n){return[0,1,2,3].map(e=>typeof n=="number"?n:n[e]??n[0])}function Se(n,e){let t=n.filter(({inputs:o})=>o.every((a,i)=>re(e[i],a))),r=t.map(({inputs:o})=>ve(o.filter((a,i)=>e[i].kind==="array")));if(new Set(r).size===1)
return t[0];let s=`the model takes ${n.map(({inputs:o})=>ve(o)).join(" or ")}`;t.length&&f(`${s}: pass { data, shape }`),f(`${s}, not ${e.map(Je).join(", ")}`)}
function re(n,e){return n.shape&&`${n.shape}`!=`${e.shape}`?!1:n.kind==="array"?n.values.length===e.size:n.kind==="tensor"||n.kind==="image"&&!!e.image}function ve(n){
return n.map(({name:e,shape:t})=>`${e} [${t}]`).join(", ")}function Je(n){let e=n.shape?` [${n.shape}]`:"";return n.kind==="array"?`${n.values.length} values${e}`:
n.kind==="tensor"?`a tensor${e}`:`${n.kind==="image"?n.settings.data:n.value}${e}`}var ne="trimmed";function O(n){f(`${n} gave NaN, most likely as a layer overflowed half floats. Compile with samples= like this input, or export a float32 profi\
le`)}async function Ee(n,{overflow:e},t){t?e&&(await n.toArray(e.port))[0]&&O("the run"):n.watchOverflow?.()}async function Pe(n,e){if(!e)return new Map;let{port:t,
checks:r,trims:s}=e,o=await n.toArray(t);for(let[a,i]of r.entries())o[a]&&f(i);return new Map(s.map(([a,i],u)=>[a,{axis:i,size:o[r.length+u]}]))}function se(n,e){
return n.map((t,r)=>r===e?.axis?e.size:t)}function oe(n,e,t){if(!t)return n;let r=e.slice(t.axis+1).reduce((s,o)=>s*o,1);return n.filter((s,o)=>o%(e[t.axis]*r)<
t.size*r)}function Re(n,e,t){return t?{device:n.device,layout:ne,check:()=>n.check(),read:async()=>oe(await n.read(),e,t),release:()=>n.release()}:n}var L=Symbol.for("glconv.storage"),Le=new FinalizationRegistry(n=>n.release()),B=class{shape;[L];constructor(e,t){this.shape=e,this[L]=t,Le.register(this,t,this)}async read(){
let e=this[L]??f("the tensor is disposed");return e.check(),e.read()}dispose(){Le.unregister(this),this[L]?.release(),this[L]=null}};function Fe(n,e){if(L in n)
return n[L]??f(`the tensor for ${e} is disposed`)}function Oe(n,e){(!e||typeof e!="object")&&f("run takes an object of inputs by name");for(let t of n.statics)Qe(t,e[t.name]);return n.inputs.map(({name:t})=>ae(
t,e[t]))}function ae(n,e){let t=e?.constructor===Object?e:{data:e},{shape:r}=t,s=t.data;if(typeof s=="number")return{kind:"array",values:[s],shape:r};if(s instanceof
BigInt64Array||s instanceof BigUint64Array)return{kind:"array",values:Float64Array.from(s,Number),shape:r};if(Array.isArray(s)||ArrayBuffer.isView(s))return{kind:"\
array",values:s,shape:r};if(!s||typeof s!="object")return{kind:"other",value:s};s instanceof Promise&&f(`${n} is a promise: await it first`);let o=Fe(s,n);return o?
{kind:"tensor",storage:o,shape:s.shape}:{kind:"image",settings:t,shape:r}}function Qe({name:n,values:e},t){if(t===void 0)return;let r=ae(n,t),s=r.kind==="array"?
Array.from(r.values):void 0;`${s?.map(Math.fround)}`!=`${e.map(Math.fround)}`&&f(`${n} shapes the graph, so the export fixed it at [${e}], and it cannot be ${s?
`[${s}]`:"anything else"}. Export again with that value in sample=`)}function _e(n,e,t,r){r.kind==="array"?e.feedArray(t,r.values):r.kind==="tensor"?(Ze(n,t,r.storage),
e.feedTensor(t,r.storage)):r.kind==="image"&&Ae(t,r.settings,n.maxImageSide,s=>e.feedImage(t,s))}function Ze({handles:n},{name:e,tensor:t},r){t||f(`${e} takes n\
o tensor in a bundle of format version 1. Export it again`),r.check(),r.device!==n.gl&&f(`the tensor for ${e} is on another device. Load the second model with {\
 gl: first.gl }, or feed \`await tensor.read()\``),r.layout===ne&&f(`the size of the tensor for ${e} depends on the data. Feed \`await tensor.read()\``),r.layout!==
t.layout&&f(`the tensor for ${e} is stored as another profile needs it. Load both models with the same profile, or feed \`await tensor.read()\``)}function Ie(n,e,t){
let r=ae(e,t),s=n.flatMap(({inputs:o})=>o).find(o=>o.name===e&&re(r,o));return(!s||r.kind!=="image")&&f(`the model has no input ${e} that takes this image`),Te(
s,r.settings)}var G=class{#e;#t=0;#r=0;#o=0;constructor(e){this.#e=e}restart(e){this.#r=e,this.#o=0}expect(e){this.#r+=e}advance(e){this.#o+=e,this.#n(.98*Math.min(this.#o/this.#r,
1))}finish(){this.#n(1)}#n(e){e>this.#t&&(this.#t=e,this.#e?.(e))}};function ke({outputs:n},{to:e="array",output:t}){let r=o=>(t??o)===o;if(typeof e=="string"){let o=n.filter(a=>r(a.name)&&ie(a,e));return o.length||Me(n,t,e),o.map(
(a,i)=>[a,e==="canvas"&&i?"texture":e])}let s=Object.entries(e).filter(([o])=>r(o));return s.length||f(`\`to\` names no ${t??"output"}`),s.filter(([,o])=>o==="c\
anvas").length>1&&f('only one output can go to "canvas". The others can go to "texture"'),s.map(([o,a])=>[n.find(i=>i.name===o&&ie(i,a))??Me(n,o,a),a])}function ie(n,e){
return e==="texture"||e==="canvas"?!!n.image:e==="array"||e==="tensor"&&!!n.tensor}function Me(n,e,t){let r=o=>["array","tensor","texture","canvas"].filter(a=>ie(
o,a)).join(", "),s=n.map(o=>`${o.name} (${r(o)})`).join(", ");f(`the model has no ${e??"output"} that can go to ${t}. Its outputs are ${s}`)}async function Be(n,e,t,{
range:r},s){let{name:o,shape:a,image:i}=e;if(t==="tensor"){let c=n.toTensor(e);try{let m=(await s).get(o);return new B(se(a,m),Re(c,a,m))}catch(m){throw c.release(),
m}}if(t==="array"||!i){let[c,m]=await Promise.all([n.toArray(e),s]),l=m.get(o);return{data:oe(c,a,l),shape:se(a,l)}}let u=n.toTexture(e,[...r??i.range,+!!i.bgr,
0]);return t==="canvas"&&n.toCanvas(e),await s,{data:u,width:i.width,height:i.height}}async function Ge(n,e,t,r={}){let s=Oe(e[0],t),o=Se(e,s),a=ke(o,r),i=n.begin(o);for(let[d,h]of o.inputs.entries())_e(n,i,h,s[d]);i.compute();let u=!!o.status||a.
some(([,d])=>d==="array"),c=[Ee(i,o,u),Pe(i,o.status)],m=Promise.all(c).then(([,d])=>d),l=a.map(async([d,h])=>[d.name,await Be(i,d,h,r,m)]);return Object.fromEntries(
await Promise.all(l))}function y(n){return"texStorage2D"in n}var _=Symbol.for("glconv.users");function $e(n,e){let t=e.gl;if(!t){let r=e.canvas??k(),s={antialias:!1};if(t=r.getContext(
"webgl2",s)??r.getContext("webgl",s),!t)throw new T(n.name,"WebGL, and the canvas has no WebGL");e.canvas||(t[_]=0)}return t[_]!==void 0&&t[_]++,t}function Ce(n){
n[_]&&!--n[_]&&n.getExtension("WEBGL_lose_context")?.loseContext()}function Ne(n,e){if(e.webgl===2&&!y(n))return"WebGL2";let t=n.getShaderPrecisionFormat(n.FRAGMENT_SHADER,
n.HIGH_FLOAT);if(!t||t.precision<23)return"highp";for(let[r,s]of Object.entries(e.limits))if(!(n.getParameter(n[r])>=s))return`${r} of ${s}`;return e.extensions[+y(
n)].find(r=>!r.filter(s=>n.getExtension(s)).length)?.join(" or ")}var et=["CULL_FACE","DEPTH_TEST","STENCIL_TEST","DITHER","SAMPLE_COVERAGE","SAMPLE_ALPHA_TO_CO\
VERAGE","RASTERIZER_DISCARD"],tt=["UNPACK_FLIP_Y_WEBGL","UNPACK_PREMULTIPLY_ALPHA_WEBGL","UNPACK_IMAGE_HEIGHT","UNPACK_SKIP_IMAGES","UNPACK_ROW_LENGTH","UNPACK_\
SKIP_PIXELS","UNPACK_SKIP_ROWS","PACK_ROW_LENGTH","PACK_SKIP_PIXELS","PACK_SKIP_ROWS"];function Ue(n){for(let e of et)n[e]&&n.disable(n[e]);for(let e of tt)n[e]&&
n.pixelStorei(n[e],0);n.enable(n.SCISSOR_TEST),n.colorMask(!0,!0,!0,!0),n.blendEquation(n.FUNC_ADD),n.blendFunc(n.ONE,n.ONE),y(n)&&(n.bindBuffer(n.PIXEL_UNPACK_BUFFER,
null),n.bindBuffer(n.PIXEL_PACK_BUFFER,null))}function $(){return globalThis.scheduler?.postTask(()=>{},{delay:1})??new Promise(n=>setTimeout(n))}var C=class{#e;#t;#r;#o;#n=new Map;constructor(e,t,r,s){this.#e=e,this.#t=t,this.#r=r,this.#o=s}feedArray({array:e},t){this.#t.upload(e,t),this.#e.draw(e.passes)}feedTensor(e,t){
let{textures:r,standIns:s}=e.tensor;s.length&&!t.isHalf?this.feedArray(e,t.readNow()):this.#s(e.tensor,new Map(r.map((o,a)=>[o,t.textures[a]])))}feedImage({image:e},{
source:t,settings:r}){let{gl:s}=this.#e,o=new Map;t instanceof WebGLTexture?o.set(e.source,{handle:t,kind:s.TEXTURE_2D}):(s.bindTexture(s.TEXTURE_2D,this.#e.texture(
e.source).handle),s.pixelStorei(s.UNPACK_COLORSPACE_CONVERSION_WEBGL,s.BROWSER_DEFAULT_WEBGL),s.texImage2D(s.TEXTURE_2D,0,s.RGBA,s.RGBA,s.UNSIGNED_BYTE,t)),this.#s(
e,o,r)}compute(){this.#e.draw(this.#r.passes,this.#n)}watchOverflow(){let e=this.#r.overflow?.alarm;e?.length&&this.#e.alarms.watch(()=>this.#e.draw(e))}toArray({
array:e}){this.#e.draw(e.passes,this.#n);let t=r=>this.#n.get(r)??this.#e.texture(r);return this.#t.read(e,e.textures.map(t))}toTensor({array:e,tensor:t}){let r=this.#e,
s=this.#t,o=new Map(e.textures.map(i=>[i,r.borrow(i)])),a=[...o.values()];return r.draw(e.passes,new Map([...this.#n,...o])),{...t,device:r.gl,textures:a,check:()=>r.
check(),read:async()=>{r.begin();let i=await s.read(e,a);return this.#r.overflow&&i.some(Number.isNaN)&&O("the tensor's run"),i},readNow:()=>s.readNow(e,a),release(){
for(let[i,u]of o)r.giveBack(i,u)}}}toTexture({image:e},t){return this.#e.draw(e.passes,this.#n,t),this.#e.texture(e.texture).handle}toCanvas({image:e}){this.#o&&
F(this.#e.gl.canvas,e.width,e.height),this.#e.draw(e.show)}#s({passes:e,standIns:t},r,s){this.#e.draw(e,r,s);for(let[o,a]of t)this.#n.set(o,this.#e.texture(a))}};function b(n,e,t){return n.has(e)||n.set(e,t()),n.get(e)}var rt={float32:Float32Array,float16:Uint16Array,bfloat16:Uint16Array,int16:Int16Array,uint16:Uint16Array,int8:Int8Array,uint8:Uint8Array},nt=64,st=Float32Array.
of(1),De;function ue(n,e,t){let r=n[e],s=a=>ue(n,a,t);if("type"in r){let a=new rt[r.type](t[r.file],r.offset,r.size);return ot(a,r.type)}let o=new Float32Array(
r.size);if("mask"in r){let[a,i]=[r.mask,r.values].map(s);for(let u=0,c=0;u<o.length;u++)a[u>>3]>>(u&7)&1&&(o[u]=i[c++])}else for(let a of r.terms)it(o,a,a.of.map(
s));return o}function ot(n,e){if(n instanceof Float32Array)return n;if(e==="bfloat16")return new Float32Array(new Uint32Array(n).map(r=>r<<16).buffer);let t=new Float32Array(
n);if(e==="float16"){De??=new Float32Array(65536).map((r,s)=>at(s));for(let r=0;r<t.length;r++)t[r]=De[n[r]]}return t}function at(n){let[e,t]=[n>>10&31,n&1023],
r=(e?1024+t:2*t)*2**(e-25);return(n>>15?-1:1)*(e<31?r:t?NaN:1/0)}function it(n,{starts:e,loops:t},[r,s=st]){let o=([p])=>Math.min(p,nt),a=t.reduce((p,x)=>o(x)<o(
p)?p:x,[1]),i=t.filter(p=>p!==a),[u,c,m]=[0,1,2].map(p=>ut(i,p,e[p])),[l,d=0,h=0,g=0]=a;for(let p=0;p<u.length;p++){let x=u[p],v=c[p],S=m[p];for(let E=l;E>0;E--,
x+=d,v+=h,S+=g)n[x]+=r[v]*s[S]}}function ut(n,e,t=0){let r=Int32Array.of(t);for(let[s,...o]of n){let[a,i]=[r,o[e]??0];r=new Int32Array(a.length*s);for(let u=0,c=0;u<
a.length;u++)for(let m=0;m<s;m++)r[c++]=a[u]+m*i}return r}var ft=16,N=class{#e;#t=[];constructor(e){this.#e=e}watch(e){if(this.#t.length>=ft)return;let t=this.#e,r=t.createQuery();t.beginQuery(t.ANY_SAMPLES_PASSED,r),e(),
t.endQuery(t.ANY_SAMPLES_PASSED),this.#t.push(r)}check(){let e=this.#e,t=0;for(;this.#t.length&&e.getQueryParameter(this.#t[0],e.QUERY_RESULT_AVAILABLE);)t|=e.getQueryParameter(
this.#t[0],e.QUERY_RESULT),e.deleteQuery(this.#t.shift());t&&O("an earlier run")}dispose(){for(let e of this.#t.splice(0))this.#e.deleteQuery(e)}};var U=class{#e;#t;#r;#o=new Map;#n=new Map;#s=new Map;constructor(e,t,r){this.#e=e,this.#t=t,this.#r=r}async compile(e){let t=this.#e,r=t.getExtension("KHR_para\
llel_shader_compile"),s=this.#i(e.program);do await $();while(r&&t.getProgramParameter(s,r.COMPLETION_STATUS_KHR)===!1)}get(e){return b(this.#s,e.program,()=>this.#u(
e))}dispose(){this.#e.useProgram(null);for(let e of this.#n.values())this.#e.deleteProgram(e);for(let e of this.#o.values())this.#e.deleteShader(e)}#a(e,t){return b(
this.#o,e,()=>{let r=this.#e.createShader(t);return this.#e.shaderSource(r,e),this.#e.compileShader(r),r})}#i(e){return b(this.#n,e,()=>{let t=this.#e,[r,s]=this.#t[e],
o=t.createProgram();return t.attachShader(o,this.#a(r,t.VERTEX_SHADER)),t.attachShader(o,this.#a(s,t.FRAGMENT_SHADER)),t.bindAttribLocation(o,0,"corner"),t.linkProgram(
o),o})}#u({program:e,layer:t,samplers:r}){let s=this.#e,o=this.#i(e);if(!s.getProgramParameter(o,s.LINK_STATUS)){let i=this.#a(this.#t[e][1],s.FRAGMENT_SHADER),
u=s.getShaderInfoLog(i)||s.getProgramInfoLog(o);this.#r(`layer ${t} to compile: ${u}`)}let a=i=>s.getUniformLocation(o,i);s.useProgram(o);for(let[i,[u]]of r.entries())
s.uniform1i(a(u),i);return{handle:o,uniforms:a("u"),settings:a("settings")}}};var ct=36193,D=class{handle;kind;spec;#e;#t;#r=new Map;constructor(e,t){let{width:r,height:s,layers:o,format:a,filter:i}=t,u=o>1?e.TEXTURE_2D_ARRAY:e.TEXTURE_2D,
c=a==="RGBA32F"?e.FLOAT:e.HALF_FLOAT??ct;this.handle=e.createTexture(),this.kind=u,this.spec=t,this.#e=e,this.#t=a==="RGBA8"?e.UNSIGNED_BYTE:c,e.bindTexture(u,this.
handle),e.texParameteri(u,e.TEXTURE_MIN_FILTER,e[i]),e.texParameteri(u,e.TEXTURE_MAG_FILTER,e[i]),e.texParameteri(u,e.TEXTURE_WRAP_S,e.CLAMP_TO_EDGE),e.texParameteri(
u,e.TEXTURE_WRAP_T,e.CLAMP_TO_EDGE),o>1?e.texStorage3D(u,1,e[a],r,s,o):y(e)&&r?e.texStorage2D(u,1,e[a],r,s):e.texImage2D(u,0,e.RGBA,r||3,s||3,0,e.RGBA,this.#t,null)}write(e,t=0){
let r=this.#e,{width:s,height:o,layers:a,format:i}=this.spec,u=new(i==="RGBA16F"?Uint16Array:Float32Array)(e,t);r.bindTexture(this.kind,this.handle),a>1?r.texSubImage3D(
this.kind,0,0,0,0,s,o,a,r.RGBA,this.#t,u):r.texSubImage2D(this.kind,0,0,0,s,o,r.RGBA,this.#t,u)}bindAsTarget(e){let t=this.#e,r=this.#r.get(e),s=r??t.createFramebuffer();
if(t.bindFramebuffer(t.FRAMEBUFFER,s),r)return;this.#r.set(e,s);let o=Array.from({length:e},(a,i)=>t.COLOR_ATTACHMENT0+i);for(let[a,i]of o.entries())this.spec.layers>
1?t.framebufferTextureLayer(t.FRAMEBUFFER,i,this.handle,0,a):t.framebufferTexture2D(t.FRAMEBUFFER,i,t.TEXTURE_2D,this.handle,0);y(t)&&t.drawBuffers(o)}dispose(){
for(let e of this.#r.values())this.#e.deleteFramebuffer(e);this.#e.deleteTexture(this.handle)}};var W=class{gl;programs;alarms;#e;#t;#r;#o;#n=new Map;#s=new Map;#a=new Map;#i=[];#u;#f;constructor(e,t,r,s){this.gl=e,this.programs=new U(e,t.programs,o=>this.
refuse(o)),this.alarms=new N(e),this.#e=r,this.#t=t.textures,this.#r=t.recipes,this.#o=s}check(){this.#f&&f(this.#f),this.gl.isContextLost()&&f("the context is \
lost")}refuse(e){throw this.check(),new T(this.#e.name,e)}begin(){this.check(),this.#u??=this.#m(),this.#u(),Ue(this.gl)}texture(e){return b(this.#n,e,()=>{let t=this.#c(
e),{recipe:r,file:s,offset:o}=t.spec;if(r!==void 0){let a=ue(this.#r,r,this.#o);t.write(a.buffer,a.byteOffset)}else s!==void 0&&t.write(this.#o[s],o);return t})}borrow(e){
return this.#s.get(e)?.pop()??this.#c(e)}giveBack(e,t){b(this.#s,e,()=>[]).push(t)}createBuffer(){let e=this.gl.createBuffer();return this.#i.push(()=>this.gl.deleteBuffer(
e)),e}draw(e,t,r,s=!1){let{gl:o}=this,a=i=>t?.get(i)??this.texture(i);for(let i of e){let u=this.programs.get(i);i.target===null?o.bindFramebuffer(o.FRAMEBUFFER,
null):a(i.target).bindAsTarget(i.layers);for(let[g,[,p]]of i.samplers.entries()){o.activeTexture(o.TEXTURE0+g),o.bindSampler?.(g,null);let{kind:x,handle:v}=a(p);
o.bindTexture(x,v)}if(o.useProgram(u.handle),u.uniforms){let g=b(this.#a,i,()=>new Float32Array(i.uniforms));o.uniform4fv(u.uniforms,g)}u.settings&&r&&o.uniform4fv(
u.settings,r);let[c,m,l,d]=i.region??[0,0,o.drawingBufferWidth,o.drawingBufferHeight],h=i.region?2:1;o.viewport(c,m,h*l,h*d),o.scissor(c,m,s?1:l,s?1:d),i.blend?
o.enable(o.BLEND):o.disable(o.BLEND),o.drawArrays(o.TRIANGLES,0,3),i.flush&&o.flush()}}abandon(){this.#f="the context is lost, or was since, and the model's ten\
sors with it"}dispose(){this.#f="the model is disposed",this.programs.dispose(),this.alarms.dispose();for(let e of this.#i.splice(0))e()}#c(e){let t=new D(this.
gl,this.#t[e]);return this.#i.push(()=>t.dispose()),t}#m(){let{gl:e}=this,t=y(e)?null:e.getExtension("OES_vertex_array_object"),r=t?t.createVertexArrayOES():e.createVertexArray(),
s=()=>t?t.bindVertexArrayOES(r):e.bindVertexArray(r);return this.#i.push(()=>t?t.deleteVertexArrayOES(r):e.deleteVertexArray(r)),s(),e.bindBuffer(e.ARRAY_BUFFER,
this.createBuffer()),e.bufferData(e.ARRAY_BUFFER,new Float32Array([-1,-1,1,-1,-1,1]),e.STATIC_DRAW),e.enableVertexAttribArray(0),e.vertexAttribPointer(0,2,e.FLOAT,
!1,0,0),s}};var V=class{#e;#t;#r=new Int32Array;constructor({runs:e}){if(this.#e=e.reduce((r,[s])=>r+s,0),e.every(([,r,s],o)=>o?r===1&&s===1:!s)){this.#t=[[0,0,this.#e]];return}
let t=mt(e,this.#e);this.#t=lt(t),this.#t||(this.#r=t)}scatter(e,t){if(this.#t){let s=e instanceof Float32Array?e:new Float32Array(e);for(let[o,a,i]of this.#t)t.
set(s.subarray(o,o+i),a)}let r=this.#r;for(let s=0;s<r.length;s++)t[r[s]]=e[s]}gather(e){let t=new Float32Array(this.#e);for(let[s,o,a]of this.#t??[])t.set(e.subarray(
o,o+a),s);let r=this.#r;for(let s=0;s<r.length;s++)t[s]=e[r[s]];return t}};function mt(n,e){let t=new Int32Array(e),r=0;for(let[s,o,a]of n)for(let i=r+s;r<i;r++)
t[r]=t[r-o]+a;return t}function lt(n){let e=[];for(let t=0,r=1;t<n.length;t=r++){for(;r<n.length&&n[r]===n[r-1]+1;)r++;if(e.push([t,n[t],r-t]),e.length*32>n.length)
return}return e}var dt={FLOAT:Float32Array,UNSIGNED_INT:Uint32Array,UNSIGNED_BYTE:Uint8Array},H=class{#e;#t=new Map;#r=new Map;#o=new Map;constructor(e){this.#e=e}upload(e,t){let{
textures:r}=e;if(!r.length)return;let s=this.#a(e);this.#s(e).scatter(t,s);for(let[o,a]of r.entries())this.#e.texture(a).write(s.buffer,o*s.byteLength/r.length)}async read(e,t){
let{gl:r}=this.#e;if(!y(r)||!t.length)return this.readNow(e,t);let s=this.#a(e),o=b(this.#o,e,()=>[]),a=o.pop()??this.#e.createBuffer();return r.bindBuffer(r.PIXEL_PACK_BUFFER,
a),r.bufferData(r.PIXEL_PACK_BUFFER,s.byteLength,r.STREAM_READ),this.#n(e,t,i=>i),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),await this.finished(),r.bindBuffer(r.PIXEL_PACK_BUFFER,
a),r.getBufferSubData(r.PIXEL_PACK_BUFFER,0,s),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),o.push(a),this.#e.check(),this.#s(e).gather(s)}readNow(e,t){let r=this.#a(
e),s=dt[e.pixels[1]];return this.#n(e,t,o=>new s(r.buffer,o)),this.#e.check(),this.#s(e).gather(r)}async finished(){let{gl:e}=this.#e,t=e.fenceSync(e.SYNC_GPU_COMMANDS_COMPLETE,
0);e.flush();try{do await $(),this.#e.check();while(e.getSyncParameter(t,e.SYNC_STATUS)===e.UNSIGNALED)}finally{e.deleteSync(t)}}#n({pixels:[e,t],length:r},s,o){
let{gl:a}=this.#e;for(let[i,u]of s.entries()){let{width:c,height:m,layers:l}=u.spec,d=4*r/s.length/l;u.bindAsTarget(l);for(let h=0;h<l;h++){a.readBuffer?.(a.COLOR_ATTACHMENT0+
h);let g=o((i*l+h)*d);a.readPixels(0,0,c,m,a[e],a[t],g)}}}#s(e){return b(this.#t,e,()=>new V(e))}#a(e){return b(this.#r,e,()=>new Float32Array(e.length))}};async function We(n,e,t){return new fe(n,e,t)}var fe=class{handles;maxImageSide=0;#e;#t;#r;#o;#n=[];#s;#a;#i=!1;#u=!1;constructor(e,t,r){let s=$e(t,r);this.handles=
{gl:s,canvas:s.canvas},this.#e=s,this.#t=e,this.#r=t,this.#o=!r.gl,this.#c(),s.canvas.addEventListener("webglcontextlost",this.#f)}async prepare(e){let t=this.#m(),
r=this.#r.variants.flatMap(ht);this.#l(r);let o=[...new Map(r.map(i=>[i.program,i])).values()].map(async i=>{await t.programs.compile(i),t.check(),t.programs.get(
i)}),[a]=await Promise.all([e.weights(),e.compiling(o)]);Object.assign(this.#n,a),await this.#d(t,r)}begin(e){let t=this.#m();return t.alarms.check(),new C(t,this.#a,
e,this.#o)}dispose(){this.#u||(this.#u=!0,this.#e.canvas.removeEventListener("webglcontextlost",this.#f),this.#s.dispose(),this.#n.length=0,Ce(this.#e))}#f=e=>{
e.preventDefault(),this.#s.abandon(),this.#c()};#c(){this.#s=new W(this.#e,this.#t,this.#r,this.#n),this.#a=new H(this.#s),this.#i=!1}#m(){let e=this.#s;if(!this.#i){
e.check();let t=Ne(this.#e,this.#r);t&&e.refuse(t),this.maxImageSide=this.#e.getParameter(this.#e.MAX_TEXTURE_SIZE),this.#i=!0}return e.begin(),e}#l(e){let t=this.#e,
r=new Set;for(let{target:s,layers:o}of e){if(s===null||r.has(`${s} ${o}`))continue;r.add(`${s} ${o}`);let a=this.#s.texture(s);a.bindAsTarget(o),t.checkFramebufferStatus(
t.FRAMEBUFFER)!==t.FRAMEBUFFER_COMPLETE&&this.#s.refuse(`a framebuffer of ${o} ${a.spec.format}`)}}async#d(e,t){let r=this.#e;e.begin();let s=t.filter(({target:a})=>a!==
null);if(e.draw(s,void 0,void 0,!0),r.getError()===r.OUT_OF_MEMORY&&e.refuse("more memory"),y(r))return this.#a.finished();let{array:o}=this.#r.variants[0].outputs[0];
this.#a.readNow(o,o.textures.map(a=>e.texture(a)))}};function ht({inputs:n,outputs:e,passes:t,status:r,overflow:s}){return[...n.flatMap(({array:o,tensor:a,image:i})=>[
o.passes,a?.passes,i?.passes]),t,...e.flatMap(({array:o,image:a})=>[o.passes,a?.passes,a?.show]),r?.port.array.passes,s?.port.array.passes,s?.alarm].flatMap(o=>o??
[])}var pt={webgl:We};async function Vr(n,e={}){let t=new M(n),r=await t.manifest(),s=new G(e.onProgress),o=[];for(let a of gt(r,e)){let i=new AbortController,u;try{
return u=await pt[a.target](r,a,e),await u.prepare(yt(t,r,a,s,i.signal)),s.finish(),bt(u,a,r.labels??[])}catch(c){if(i.abort(),u?.dispose(),!(c instanceof T))throw c;
o.push(c.message)}}throw new Error(`${o.join(`
`)}
No profile that was tried fits this device. Open the bundle's capabilities.html on it, and add the report that it saves to the export's profiles`)}function gt({
profiles:n},e){let t=n.filter(({name:r})=>!e.profile||e.profile===r);if(!t.length){let r=n.map(({name:s})=>s).join(", ");f(`the bundle has no profile ${e.profile}\
, only ${r}`)}return t}function yt(n,e,t,r,s){r.restart(t.weights.reduce((i,u)=>i+e.weights[u].bytes,0));let o=i=>s.aborted||r.advance(i);async function a(i){let u=e.
weights[i],c=0;function m(d){o(d-c),c=d}let l=await n.weights(u,e.files?.[u.name],s,m);return m(u.bytes),l}return{async weights(){let i=[];return await Promise.
all(t.weights.map(async u=>{i[u]=await a(u)})),i},compiling(i){return r.expect(i.length*5e4),Promise.all(i.map(u=>u.then(()=>o(5e4))))}}}function bt(n,e,t){return{
gl:n.handles.gl,canvas:n.handles.canvas,profile:e.name,sizes:e.sizes,labels:t,run:Ge.bind(null,n,e.variants),mapToSource:Ie.bind(null,e.variants),dispose:()=>n.
dispose()}}export{Vr as load};

// Runs a glconv bundle. glconv.d.ts describes the API. Built from js/src.
var y=class extends Error{constructor(e,t){super(`glconv: profile ${e} needs ${t}`)}};function f(n){throw new Error(`glconv: ${n}`)}function A(n){return n?.message??
String(n)}function Te(n){let e=n.profiles.map(t=>({...t,target:"webgl",variants:t.variants.map(ut)}));return{...n,profiles:e}}function ut({inputs:n,outputs:e,passes:t}){return{
inputs:n.map(ct),statics:[],outputs:e.map(r=>({...r,array:r})),passes:t}}function ct(n){let{image:e,textures:t}=n;return{...n,array:{...n,passes:[]},image:e&&{...e,
maxReduction:16,standIns:t.map((r,s)=>[r,e.textures[s]])}}}var U="model.json",re="Check the path given to load, and that the whole exported folder is served",ne="Export or upload the bundle again",$=class{#e;constructor(e){
this.#e=e}async manifest(){let e=new TextDecoder().decode(await this.#n(U)),t;try{t=JSON.parse(e)}catch{f(`${this.#t(U)} is truncated or damaged. ${ne}`)}if(t?.
glconv||f(`${this.#t(U)} is not glconv's. ${re}`),t.glconv===1)return Te(t);if(t.glconv===2)return t;f(`${U} has format version ${t.glconv}, and this glconv.js \
reads up to ${2}. Use the glconv.js that was exported with it`)}async weights({name:e,bytes:t},r,s,o){let i=await this.#n(e,s,o),a=`${this.#t(e)} is truncated o\
r damaged`;return i.byteLength!==t&&f(`${a}: ${i.byteLength} of ${t} bytes. ${ne}`),r&&crypto.subtle&&r!==await dt(i)&&f(`${a}: its contents are not those that \
were exported. ${ne}`),i}#t(e){let t=this.#e;return typeof t=="function"?e:`${t}`.replace(/[^/]$/,"$&/")+e}async#n(e,t,r){let s=this.#e,o=this.#t(e),i=c=>f(`${o}\
 did not arrive (${A(c)}). Check the connection, and try again`),a;if(typeof s=="function"){let c=await(async()=>s(e))().catch(m=>f(`the function given to load \
cannot read ${e}: ${A(m)}`));if(c instanceof ArrayBuffer)return c;a=new Response(c??f(`the function given to load has no ${e}`))}else a=await fetch(o,{cache:"no\
-cache",signal:t}).catch(i),a.ok||f(`${o}: HTTP ${a.status}. ${re}`);let u=await ft(a,r).arrayBuffer().catch(i);return/^\s*<(!doctype|html|head|script|meta)/i.test(
mt(u))&&f(`${o} is missing: the server sent a web page in its place. ${re}`),u}};function ft(n,e){if(!e||!n.body)return n;let t=0,r=new TransformStream({transform(s,o){
t+=s.length,e(t),o.enqueue(s)}});return new Response(n.body.pipeThrough(r))}function mt(n){return new TextDecoder().decode(n.slice(0,64))}async function dt(n){let e=new Uint8Array(
await crypto.subtle.digest("SHA-256",n));return Array.from(e,t=>t.toString(16).padStart(2,"0")).join("")}function se(n,e,t,r=[0,0,...e],s="stretch"){["stretch","contain","cover"].includes(s)||f(`the fit of ${n} is "stretch", "contain" or "cover", not ${s}`),r.length===
4&&r.every(Number.isFinite)&&r[2]>0&&r[3]>0||f(`the crop of ${n} is [x, y, width, height] with sides above 0, not [${r}]`);let o=t.map((i,a)=>i/r[2+a]);return t.
map((i,a)=>{let[u,c]=[r[a],r[2+a]],[m,d]=[u,c];if(s==="cover")d=i/Math.max(...o),m+=(c-d)/2;else if(s==="contain"){let p=Math.max(Math.round(c*Math.min(...o)),1);
d=c*i/p,m-=Math.floor((i-p)/2)*c/p}let l=Math.max(u,0);return{start:m,length:d,shownStart:l,shownEnd:Math.min(u+c,e[a])}})}function C(){return globalThis.document?.createElement("canvas")??new OffscreenCanvas(1,1)}function G(n,e,t){(n.width!==e||n.height!==t)&&Object.assign(n,{width:e,
height:t})}var oe=65535;function I(n){return n[Symbol.toStringTag]}function Se(n){return/Texture$/.test(I(n))}function ie(n,e){let t=e.data;((t.readyState??2)<2||t.complete===
!1)&&f(`${n} is not loaded yet`);let{width:r=t.videoWidth??t.naturalWidth??t.displayWidth??t.width,height:s=t.videoHeight??t.naturalHeight??t.displayHeight??t.height}=e;
return r&&s&&r<=oe&&s<=oe||f(`${n} needs a width and height of 1 to ${oe}, not ${r} and ${s}`),[r,s]}function Re({srcset:n,parentNode:e}){return!!n||e?.nodeName===
"PICTURE"}function Oe(n,e){if(!Re(n))return[n,e];let{crossOrigin:t,currentSrc:r}=n,s=Object.assign(new Image,{crossOrigin:t,src:r});return s.naturalWidth?[s,[s.
naturalWidth,s.naturalHeight]]:[n,e]}function Le(n){let{rotation:e,flip:t}=n;return I(n)==="ImageBitmap"||!!e||!!t||Re(n)}function D(n,e,t,r){let s=n,[[o,i],[a,
u],[c,m]]=[e,t,r];if(I(n)==="ImageData"){let d=Ee(a,u);d.putImageData(n,-o,-i),[s,o,i]=[d.canvas,0,0]}do{let d=c-- >0?.5:1,l=d===1&&m-- >0?.5:1;[a,u]=[Math.floor(
a*d)||1,Math.floor(u*l)||1];let p=Ee(a,u);p.scale(d,l),p.drawImage(s,-o,-i),s!==n&&k(s),[s,o,i]=[p.canvas,0,0]}while(c>0||m>0);return s}function k(n){G(n,0,0)}function Ee(n,e){
let t=C();return G(t,n,e),t.getContext("2d")??f(`this browser has no canvas of ${n} by ${e}: use a smaller image`)}function Ie({name:n,image:e},t,r,s){let{flipY:o=!1,mean:i=e.mean,std:a=e.std,bgr:u=e.bgr,fill:c=e.fill}=t;!e.size&&(t.fit||c||u)&&f(`${n} takes no fit, fill or \
bgr in a bundle of format version 1. Export it again`);let m=ie(n,t),d=e.size??m,[l,p]=Oe(t.data,m),h=se(n,m,d,t.crop,t.fit??e.fit).map((O,P)=>Ge(O,0,p[P]/m[P])),
g=h.map(({length:O},P)=>O/d[P]),v=(O,P)=>O>r||g[P]>e.maxReduction,E=!Se(l)&&(Le(l)||p.some(v));if(E){let O=h.map((L,x)=>pt(L,g[x],p[x])),[P,ee]=[0,1].map(L=>O.map(
x=>x[L])),xe=ee.map((L,x)=>Math.ceil(Math.log2(Math.max(L/r,g[x]/e.maxReduction,1)))),at=[P[0],o?p[1]-P[1]-ee[1]:P[1]],te=D(l,at,ee,xe);[l,p]=[te,[te.width,te.height]],
h=h.map((L,x)=>Ge(L,P[x],.5**xe[x]))}let[S,R]=h,Pe=[[...p,+o,+!!u],[S.start,R.start,S.length,R.length],ae(i),ae(a),c==null?[0,0,0,0]:[...ae(c).slice(0,3),c[3]??
1],[S.shownStart,R.shownStart,S.shownEnd,R.shownEnd],[+!!e.isWhole,0,0,0]].flat();Pe.every(Number.isFinite)||f(`the mean, std and fill of ${n} must be numbers`),
s({source:l,size:p,settings:Pe}),E&&k(l)}function Fe({name:n,image:e},t){let r=e.size??f("a bundle of format version 1 maps no points. Export it again"),s=se(n,
ie(n,t),r,t.crop,t.fit??e.fit);return o=>Array.from(o,(i,a)=>s[a%2].start+i*s[a%2].length/r[a%2])}function Ge({start:n,length:e,shownStart:t,shownEnd:r},s,o){let i=a=>(a-
s)*o;return{start:i(n),length:e*o,shownStart:i(t),shownEnd:i(r)}}function pt({start:n,length:e},t,r){let s=Math.max(t,1),o=Math.min(Math.max(Math.floor(n-s),0),
r-1);return[o,Math.max(Math.min(Math.ceil(n+e+s),r)-o,1)]}function ae(n){return[0,1,2,3].map(e=>typeof n=="number"?n:n[e]??n[0])}function ke(n,e){let t=n.filter(({inputs:o})=>o.every((i,a)=>ue(e[a],i))),r=t.map(({inputs:o})=>Ce(o.filter((i,a)=>e[a].kind==="array")));if(new Set(r).size===1)
return t[0];let s=`the model takes ${n.map(({inputs:o})=>Ce(o)).join(" or ")}`;t.length&&f(`${s}: pass { data, shape }`),f(`${s}, not ${e.map(ht).join(", ")}`)}
function ue(n,e){return n.shape&&`${n.shape}`!=`${e.shape}`?!1:n.kind==="array"?n.values.length===e.size:n.kind==="tensor"||n.kind==="image"&&!!e.image}function Ce(n){
return n.map(({name:e,shape:t})=>`${e} [${t}]`).join(", ")}function ht(n){let e=n.shape?` [${n.shape}]`:"";return n.kind==="array"?`${n.values.length} values${e}`:
n.kind==="tensor"?`a tensor${e}`:`${n.kind==="image"?n.settings.data:n.value}${e}`}var ce="trimmed";function M(n){f(`${n} gave NaN, most likely as a layer overflowed half floats. Compile with samples= like this input, or export a float32 profi\
le`)}async function Me(n,{overflow:e},t){t?e&&(await n.toArray(e.port))[0]&&M("the run"):n.watchOverflow?.()}async function _e(n,e){if(!e)return new Map;let{port:t,
checks:r,trims:s}=e,o=await n.toArray(t);for(let[i,a]of r.entries())o[i]&&f(a);return new Map(s.map(([i,a],u)=>[i,{axis:a,size:o[r.length+u]}]))}function fe(n,e){
return n.map((t,r)=>r===e?.axis?e.size:t)}function me(n,e,t){if(!t)return n;let r=e.slice(t.axis+1).reduce((s,o)=>s*o,1);return n.filter((s,o)=>o%(e[t.axis]*r)<
t.size*r)}function Be(n,e,t){return t?{device:n.device,layout:ce,check:()=>n.check(),read:async()=>me(await n.read(),e,t),release:()=>n.release()}:n}var F=Symbol.for("glconv.storage"),Ue=new FinalizationRegistry(n=>n.release()),N=class{shape;[F];constructor(e,t){this.shape=e,this[F]=t,Ue.register(this,t,this)}async read(){
let e=this[F]??f("the tensor is disposed");return e.check(),e.read()}dispose(){Ue.unregister(this),this[F]?.release(),this[F]=null}};function $e(n,e){if(F in n)
return n[F]??f(`the tensor for ${e} is disposed`)}function De(n,e){(!e||typeof e!="object")&&f("run takes an object of inputs by name");for(let t of n.statics)lt(t,e[t.name]);return n.inputs.map(({name:t})=>de(
t,e[t]))}function de(n,e){let t=e?.constructor===Object?e:{data:e},{shape:r}=t,s=t.data;if(typeof s=="number")return{kind:"array",values:[s],shape:r};if(s instanceof
BigInt64Array||s instanceof BigUint64Array)return{kind:"array",values:Float64Array.from(s,Number),shape:r};if(Array.isArray(s)||ArrayBuffer.isView(s))return{kind:"\
array",values:s,shape:r};if(!s||typeof s!="object")return{kind:"other",value:s};s instanceof Promise&&f(`${n} is a promise: await it first`);let o=$e(s,n);return o?
{kind:"tensor",storage:o,shape:s.shape}:{kind:"image",settings:t,shape:r}}function lt({name:n,values:e},t){if(t===void 0)return;let r=de(n,t),s=r.kind==="array"?
Array.from(r.values):void 0;`${s?.map(Math.fround)}`!=`${e.map(Math.fround)}`&&f(`${n} shapes the graph, so the export fixed it at [${e}], and it cannot be ${s?
`[${s}]`:"anything else"}. Export again with that value in sample=`)}function Ne(n,e,t,r){r.kind==="array"?e.feedArray(t,r.values):r.kind==="tensor"?(gt(n,t,r.storage),
e.feedTensor(t,r.storage)):r.kind==="image"&&Ie(t,r.settings,n.maxImageSide,s=>e.feedImage(t,s))}function gt({gl:n,device:e},{name:t,tensor:r},s){r||f(`${t} tak\
es no tensor in a bundle of format version 1. Export it again`),s.check(),s.device!==(n??e)&&f(`the tensor for ${t} is on another device. Load the second model \
with { gl: first.gl, device: first.device }, or feed \`await tensor.read()\``),s.layout===ce&&f(`the size of the tensor for ${t} depends on the data. Feed \`awai\
t tensor.read()\``),s.layout!==r.layout&&f(`the tensor for ${t} is stored as another profile needs it. Load both models with the same profile, or feed \`await te\
nsor.read()\``)}function We(n,e,t){let r=de(e,t),s=n.flatMap(({inputs:o})=>o).find(o=>o.name===e&&ue(r,o));return(!s||r.kind!=="image")&&f(`the model has no inp\
ut ${e} that takes this image`),Fe(s,r.settings)}var W=class{#e;#t=0;#n=0;#r=0;constructor(e){this.#e=e}restart(e){this.#n=e,this.#r=0}expect(e){this.#n+=e}advance(e){this.#r+=e,this.#s(.98*Math.min(this.#r/this.#n,
1))}finish(){this.#s(1)}#s(e){e>this.#t&&(this.#t=e,this.#e?.(e))}};function Ke({outputs:n},{to:e="array",output:t}){let r=o=>(t??o)===o;if(typeof e=="string"){let o=n.filter(i=>r(i.name)&&pe(i,e));return o.length||Ve(n,t,e),o.map(
(i,a)=>[i,e==="canvas"&&a?"texture":e])}let s=Object.entries(e).filter(([o])=>r(o));return s.length||f(`\`to\` names no ${t??"output"}`),s.filter(([,o])=>o==="c\
anvas").length>1&&f('only one output can go to "canvas". The others can go to "texture"'),s.map(([o,i])=>[n.find(a=>a.name===o&&pe(a,i))??Ve(n,o,i),i])}function pe(n,e){
return e==="texture"||e==="canvas"?!!n.image:e==="array"||e==="tensor"&&!!n.tensor}function Ve(n,e,t){let r=o=>["array","tensor","texture","canvas"].filter(i=>pe(
o,i)).join(", "),s=n.map(o=>`${o.name} (${r(o)})`).join(", ");f(`the model has no ${e??"output"} that can go to ${t}. Its outputs are ${s}`)}async function He(n,e,t,{
range:r},s){let{name:o,shape:i,image:a}=e;if(t==="tensor"){let c=n.toTensor(e);try{let m=(await s).get(o);return new N(fe(i,m),Be(c,i,m))}catch(m){throw c.release(),
m}}if(t==="array"||!a){let[c,m]=await Promise.all([n.toArray(e),s]),d=m.get(o);return{data:me(c,i,d),shape:fe(i,d)}}let u=n.toTexture(e,[...r??a.range,+!!a.bgr,
0]);return t==="canvas"&&n.toCanvas(e),await s,{data:u,width:a.width,height:a.height}}async function qe(n,e,t,r={}){let s=De(e[0],t),o=ke(e,s),i=Ke(o,r),a=n.recover?.();a&&(await a,f("the device was lost, so this run did not happen"));let u=n.begin(
o),c=yt(n,u,o,s,i,r),[m]=await Promise.all([c,u.end?.()]);return Object.fromEntries(m)}async function yt(n,e,t,r,s,o){for(let[c,m]of t.inputs.entries())Ne(n,e,m,
r[c]);e.compute();let i=!!t.status||s.some(([,c])=>c==="array"),a=[Me(e,t,i),_e(e,t.status)],u=Promise.all(a).then(([,c])=>c);return Promise.all(s.map(async([c,
m])=>[c.name,await He(e,c,m,o,u)]))}function w(n){return"texStorage2D"in n}var _=Symbol.for("glconv.users");function ze(n,e){let t=e.gl;if(!t){let r=e.canvas??C(),s={antialias:!1};if(t=r.getContext(
"webgl2",s)??r.getContext("webgl",s),!t)throw new y(n.name,"WebGL, and the canvas has no WebGL");e.canvas||(t[_]=0)}return t[_]!==void 0&&t[_]++,t}function Ye(n){
n[_]&&!--n[_]&&n.getExtension("WEBGL_lose_context")?.loseContext()}function Xe(n,e){if(e.webgl===2&&!w(n))return"WebGL2";let t=n.getShaderPrecisionFormat(n.FRAGMENT_SHADER,
n.HIGH_FLOAT);if(!t||t.precision<23)return"highp";for(let[r,s]of Object.entries(e.limits))if(!(n.getParameter(n[r])>=s))return`${r} of ${s}`;return e.extensions[+w(
n)].find(r=>!r.filter(s=>n.getExtension(s)).length)?.join(" or ")}var bt=["CULL_FACE","DEPTH_TEST","STENCIL_TEST","DITHER","SAMPLE_COVERAGE","SAMPLE_ALPHA_TO_CO\
VERAGE","RASTERIZER_DISCARD"],wt=["UNPACK_FLIP_Y_WEBGL","UNPACK_PREMULTIPLY_ALPHA_WEBGL","UNPACK_IMAGE_HEIGHT","UNPACK_SKIP_IMAGES","UNPACK_ROW_LENGTH","UNPACK_\
SKIP_PIXELS","UNPACK_SKIP_ROWS","PACK_ROW_LENGTH","PACK_SKIP_PIXELS","PACK_SKIP_ROWS"];function je(n){for(let e of bt)n[e]&&n.disable(n[e]);for(let e of wt)n[e]&&
n.pixelStorei(n[e],0);n.enable(n.SCISSOR_TEST),n.colorMask(!0,!0,!0,!0),n.blendEquation(n.FUNC_ADD),n.blendFunc(n.ONE,n.ONE),w(n)&&(n.bindBuffer(n.PIXEL_UNPACK_BUFFER,
null),n.bindBuffer(n.PIXEL_PACK_BUFFER,null))}function V(){return globalThis.scheduler?.postTask(()=>{},{delay:1})??new Promise(n=>setTimeout(n))}var K=class{#e;#t;#n;#r;#s=new Map;constructor(e,t,r,s){this.#e=e,this.#t=t,this.#n=r,this.#r=s}feedArray({array:e},t){this.#t.upload(e,t),this.#e.draw(e.passes)}feedTensor(e,t){
let{textures:r,standIns:s}=e.tensor;s.length&&!t.isHalf?this.feedArray(e,t.readNow()):this.#i(e.tensor,new Map(r.map((o,i)=>[o,t.textures[i]])))}feedImage({name:e,
image:t},{source:r,settings:s}){let{gl:o}=this.#e,i=new Map;I(r)==="GPUTexture"&&f(`${e} is a WebGPU texture, but the model is on WebGL`),r instanceof WebGLTexture?
i.set(t.source,{handle:r,kind:o.TEXTURE_2D}):(o.bindTexture(o.TEXTURE_2D,this.#e.texture(t.source).handle),o.pixelStorei(o.UNPACK_COLORSPACE_CONVERSION_WEBGL,o.
BROWSER_DEFAULT_WEBGL),o.texImage2D(o.TEXTURE_2D,0,o.RGBA,o.RGBA,o.UNSIGNED_BYTE,r)),this.#i(t,i,s)}compute(){this.#e.draw(this.#n.passes,this.#s)}watchOverflow(){
let e=this.#n.overflow?.alarm;e?.length&&this.#e.alarms.watch(()=>this.#e.draw(e))}toArray({array:e}){this.#e.draw(e.passes,this.#s);let t=r=>this.#s.get(r)??this.#e.
texture(r);return this.#t.read(e,e.textures.map(t))}toTensor({array:e,tensor:t}){let r=this.#e,s=this.#t,o=new Map(e.textures.map(a=>[a,r.borrow(a)])),i=[...o.values()];
return r.draw(e.passes,new Map([...this.#s,...o])),{...t,device:r.gl,textures:i,check:()=>r.check(),read:async()=>{r.begin();let a=await s.read(e,i);return this.#n.
overflow&&a.some(Number.isNaN)&&M("the tensor's run"),a},readNow:()=>s.readNow(e,i),release(){for(let[a,u]of o)r.giveBack(a,u)}}}toTexture({image:e},t){return this.#e.
draw(e.passes,this.#s,t),this.#e.texture(e.texture).handle}toCanvas({image:e}){this.#r&&G(this.#e.gl.canvas,e.width,e.height),this.#e.draw(e.show)}#i({passes:e,
standIns:t},r,s){this.#e.draw(e,r,s);for(let[o,i]of t)this.#s.set(o,this.#e.texture(i))}};function b(n,e,t){return n.has(e)||n.set(e,t()),n.get(e)}var vt={float32:Float32Array,float16:Uint16Array,bfloat16:Uint16Array,int16:Int16Array,uint16:Uint16Array,int8:Int8Array,uint8:Uint8Array},Pt=64,xt=Float32Array.
of(1),Je;function B(n,e,t){let r=n[e],s=i=>B(n,i,t);if("type"in r){let i=new vt[r.type](t[r.file],r.offset,r.size);return Tt(i,r.type)}let o=new Float32Array(r.
size);if("mask"in r){let[i,a]=[r.mask,r.values].map(s);for(let u=0,c=0;u<o.length;u++)i[u>>3]>>(u&7)&1&&(o[u]=a[c++])}else for(let i of r.terms)Et(o,i,i.of.map(
s));return o}function Tt(n,e){if(n instanceof Float32Array)return n;if(e==="bfloat16")return new Float32Array(new Uint32Array(n).map(r=>r<<16).buffer);let t=new Float32Array(
n);if(e==="float16"){Je??=new Float32Array(65536).map((r,s)=>At(s));for(let r=0;r<t.length;r++)t[r]=Je[n[r]]}return t}function At(n){let[e,t]=[n>>10&31,n&1023],
r=(e?1024+t:2*t)*2**(e-25);return(n>>15?-1:1)*(e<31?r:t?NaN:1/0)}function Et(n,{starts:e,loops:t},[r,s=xt]){let o=([g])=>Math.min(g,Pt),i=t.reduce((g,v)=>o(v)<o(
g)?g:v,[1]),a=t.filter(g=>g!==i),[u,c,m]=[0,1,2].map(g=>St(a,g,e[g])),[d,l=0,p=0,h=0]=i;for(let g=0;g<u.length;g++){let v=u[g],E=c[g],S=m[g];for(let R=d;R>0;R--,
v+=l,E+=p,S+=h)n[v]+=r[E]*s[S]}}function St(n,e,t=0){let r=Int32Array.of(t);for(let[s,...o]of n){let[i,a]=[r,o[e]??0];r=new Int32Array(i.length*s);for(let u=0,c=0;u<
i.length;u++)for(let m=0;m<s;m++)r[c++]=i[u]+m*a}return r}var Rt=16,H=class{#e;#t=[];constructor(e){this.#e=e}watch(e){if(this.#t.length>=Rt)return;let t=this.#e,r=t.createQuery();t.beginQuery(t.ANY_SAMPLES_PASSED,r),e(),
t.endQuery(t.ANY_SAMPLES_PASSED),this.#t.push(r)}check(){let e=this.#e,t=0;for(;this.#t.length&&e.getQueryParameter(this.#t[0],e.QUERY_RESULT_AVAILABLE);)t|=e.getQueryParameter(
this.#t[0],e.QUERY_RESULT),e.deleteQuery(this.#t.shift());t&&M("an earlier run")}dispose(){for(let e of this.#t.splice(0))this.#e.deleteQuery(e)}};var q=class{#e;#t;#n;#r=new Map;#s=new Map;#i=new Map;constructor(e,t,r){this.#e=e,this.#t=t,this.#n=r}async compile(e){let t=this.#e,r=t.getExtension("KHR_para\
llel_shader_compile"),s=this.#o(e.program);do await V();while(r&&t.getProgramParameter(s,r.COMPLETION_STATUS_KHR)===!1)}get(e){return b(this.#i,e.program,()=>this.#u(
e))}dispose(){this.#e.useProgram(null);for(let e of this.#s.values())this.#e.deleteProgram(e);for(let e of this.#r.values())this.#e.deleteShader(e)}#a(e,t){return b(
this.#r,e,()=>{let r=this.#e.createShader(t);return this.#e.shaderSource(r,e),this.#e.compileShader(r),r})}#o(e){return b(this.#s,e,()=>{let t=this.#e,[r,s]=this.#t[e],
o=t.createProgram();return t.attachShader(o,this.#a(r,t.VERTEX_SHADER)),t.attachShader(o,this.#a(s,t.FRAGMENT_SHADER)),t.bindAttribLocation(o,0,"corner"),t.linkProgram(
o),o})}#u({program:e,layer:t,samplers:r}){let s=this.#e,o=this.#o(e);if(!s.getProgramParameter(o,s.LINK_STATUS)){let a=this.#a(this.#t[e][1],s.FRAGMENT_SHADER),
u=s.getShaderInfoLog(a)||s.getProgramInfoLog(o);this.#n(`layer ${t} to compile: ${u}`)}let i=a=>s.getUniformLocation(o,a);s.useProgram(o);for(let[a,[u]]of r.entries())
s.uniform1i(i(u),a);return{handle:o,uniforms:i("u"),settings:i("settings")}}};var Ot=36193,z=class{handle;kind;spec;#e;#t;#n=new Map;constructor(e,t){let{width:r,height:s,layers:o,format:i,filter:a}=t,u=o>1?e.TEXTURE_2D_ARRAY:e.TEXTURE_2D,
c=i==="RGBA32F"?e.FLOAT:e.HALF_FLOAT??Ot;this.handle=e.createTexture(),this.kind=u,this.spec=t,this.#e=e,this.#t=i==="RGBA8"?e.UNSIGNED_BYTE:c,e.bindTexture(u,this.
handle),e.texParameteri(u,e.TEXTURE_MIN_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_MAG_FILTER,e[a]),e.texParameteri(u,e.TEXTURE_WRAP_S,e.CLAMP_TO_EDGE),e.texParameteri(
u,e.TEXTURE_WRAP_T,e.CLAMP_TO_EDGE),o>1?e.texStorage3D(u,1,e[i],r,s,o):w(e)&&r?e.texStorage2D(u,1,e[i],r,s):e.texImage2D(u,0,e.RGBA,r||3,s||3,0,e.RGBA,this.#t,null)}write(e,t=0){
let r=this.#e,{width:s,height:o,layers:i,format:a}=this.spec,u=new(a==="RGBA16F"?Uint16Array:Float32Array)(e,t);r.bindTexture(this.kind,this.handle),i>1?r.texSubImage3D(
this.kind,0,0,0,0,s,o,i,r.RGBA,this.#t,u):r.texSubImage2D(this.kind,0,0,0,s,o,r.RGBA,this.#t,u)}bindAsTarget(e){let t=this.#e,r=this.#n.get(e),s=r??t.createFramebuffer();
if(t.bindFramebuffer(t.FRAMEBUFFER,s),r)return;this.#n.set(e,s);let o=Array.from({length:e},(i,a)=>t.COLOR_ATTACHMENT0+a);for(let[i,a]of o.entries())this.spec.layers>
1?t.framebufferTextureLayer(t.FRAMEBUFFER,a,this.handle,0,i):t.framebufferTexture2D(t.FRAMEBUFFER,a,t.TEXTURE_2D,this.handle,0);w(t)&&t.drawBuffers(o)}dispose(){
for(let e of this.#n.values())this.#e.deleteFramebuffer(e);this.#e.deleteTexture(this.handle)}};var Y=class{gl;programs;alarms;#e;#t;#n;#r;#s=new Map;#i=new Map;#a=new Map;#o=[];#u;#c;constructor(e,t,r,s){this.gl=e,this.programs=new q(e,t.programs,o=>this.
refuse(o)),this.alarms=new H(e),this.#e=r,this.#t=t.textures,this.#n=t.recipes,this.#r=s}check(){this.#c&&f(this.#c),this.gl.isContextLost()&&f("the context is \
lost")}refuse(e){throw this.check(),new y(this.#e.name,e)}begin(){this.check(),this.#u??=this.#m(),this.#u(),je(this.gl)}texture(e){return b(this.#s,e,()=>{let t=this.#f(
e),{recipe:r,file:s,offset:o}=t.spec;if(r!==void 0){let i=B(this.#n,r,this.#r);t.write(i.buffer,i.byteOffset)}else s!==void 0&&t.write(this.#r[s],o);return t})}borrow(e){
return this.#i.get(e)?.pop()??this.#f(e)}giveBack(e,t){b(this.#i,e,()=>[]).push(t)}createBuffer(){let e=this.gl.createBuffer();return this.#o.push(()=>this.gl.deleteBuffer(
e)),e}draw(e,t,r,s=!1){let{gl:o}=this,i=a=>t?.get(a)??this.texture(a);for(let a of e){let u=this.programs.get(a);a.target===null?o.bindFramebuffer(o.FRAMEBUFFER,
null):i(a.target).bindAsTarget(a.layers);for(let[h,[,g]]of a.samplers.entries()){o.activeTexture(o.TEXTURE0+h),o.bindSampler?.(h,null);let{kind:v,handle:E}=i(g);
o.bindTexture(v,E)}if(o.useProgram(u.handle),u.uniforms){let h=b(this.#a,a,()=>new Float32Array(a.uniforms));o.uniform4fv(u.uniforms,h)}u.settings&&r&&o.uniform4fv(
u.settings,r);let[c,m,d,l]=a.region??[0,0,o.drawingBufferWidth,o.drawingBufferHeight],p=a.region?2:1;o.viewport(c,m,p*d,p*l),o.scissor(c,m,s?1:d,s?1:l),a.blend?
o.enable(o.BLEND):o.disable(o.BLEND),o.drawArrays(o.TRIANGLES,0,3),a.flush&&o.flush()}}abandon(){this.#c="the context is lost, or was since, and the model's ten\
sors with it"}dispose(){this.#c="the model is disposed",this.programs.dispose(),this.alarms.dispose();for(let e of this.#o.splice(0))e()}#f(e){let t=new z(this.
gl,this.#t[e]);return this.#o.push(()=>t.dispose()),t}#m(){let{gl:e}=this,t=w(e)?null:e.getExtension("OES_vertex_array_object"),r=t?t.createVertexArrayOES():e.createVertexArray(),
s=()=>t?t.bindVertexArrayOES(r):e.bindVertexArray(r);return this.#o.push(()=>t?t.deleteVertexArrayOES(r):e.deleteVertexArray(r)),s(),e.bindBuffer(e.ARRAY_BUFFER,
this.createBuffer()),e.bufferData(e.ARRAY_BUFFER,new Float32Array([-1,-1,1,-1,-1,1]),e.STATIC_DRAW),e.enableVertexAttribArray(0),e.vertexAttribPointer(0,2,e.FLOAT,
!1,0,0),s}};var Lt=32,Gt=new WeakMap;function T(n){return b(Gt,n,()=>new he(n))}var he=class{#e;#t;#n;#r;#s=new Int32Array;constructor({length:e,runs:t}){if(this.#e=e,this.#n=
t.reduce((s,[o])=>s+o,0),t.every(([,s,o],i)=>i?s===1&&o===1:!o)){this.#r=[[0,0,this.#n]];return}let r=It(t,this.#n);this.#r=Ft(r),this.#r||(this.#s=r)}get staging(){
return this.#t??=new Float32Array(this.#e),this.#t}pack(e){let t=this.#s;if(this.#r){let s=e instanceof Float32Array?e:new Float32Array(e);if(this.#r.length===1&&
this.#n===this.#e)return s;for(let[o,i,a]of this.#r)this.staging.set(s.subarray(o,o+a),i)}let{staging:r}=this;for(let s=0;s<t.length;s++)r[t[s]]=e[s];return r}unpack(e){
let t=e.length===1?e[0]:this.staging;if(e.length>1)for(let[o,i]of e.entries())t.set(i,o*i.length);let r=new Float32Array(this.#n);for(let[o,i,a]of this.#r??[])r.
set(t.subarray(i,i+a),o);let s=this.#s;for(let o=0;o<s.length;o++)r[o]=t[s[o]];return r}};function It(n,e){let t=new Int32Array(e),r=0;for(let[s,o,i]of n)for(let a=r+
s;r<a;r++)t[r]=t[r-o]+i;return t}function Ft(n){let e=[];for(let t=0,r=1;t<n.length;t=r++){for(;r<n.length&&n[r]===n[r-1]+1;)r++;if(e.push([t,n[t],r-t]),e.length*
Lt>n.length)return}return e}var Ct={FLOAT:Float32Array,UNSIGNED_INT:Uint32Array,UNSIGNED_BYTE:Uint8Array},X=class{#e;#t=new Map;constructor(e){this.#e=e}upload(e,t){let{textures:r}=e;if(!r.
length)return;let{buffer:s,byteOffset:o,byteLength:i}=T(e).pack(t);for(let[a,u]of r.entries())this.#e.texture(u).write(s,o+a*i/r.length)}async read(e,t){let{gl:r}=this.#e;
if(!w(r)||!t.length)return this.readNow(e,t);let s=T(e).staging,o=b(this.#t,e,()=>[]),i=o.pop()??this.#e.createBuffer();return r.bindBuffer(r.PIXEL_PACK_BUFFER,
i),r.bufferData(r.PIXEL_PACK_BUFFER,s.byteLength,r.STREAM_READ),this.#n(e,t,a=>a),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),await this.finished(),r.bindBuffer(r.PIXEL_PACK_BUFFER,
i),r.getBufferSubData(r.PIXEL_PACK_BUFFER,0,s),r.bindBuffer(r.PIXEL_PACK_BUFFER,null),o.push(i),this.#e.check(),T(e).unpack([s])}readNow(e,t){let r=T(e).staging,
s=Ct[e.pixels[1]];return this.#n(e,t,o=>new s(r.buffer,o)),this.#e.check(),T(e).unpack([r])}async finished(){let{gl:e}=this.#e,t=e.fenceSync(e.SYNC_GPU_COMMANDS_COMPLETE,
0);e.flush();try{do await V(),this.#e.check();while(e.getSyncParameter(t,e.SYNC_STATUS)===e.UNSIGNALED)}finally{e.deleteSync(t)}}#n({pixels:[e,t],length:r},s,o){
let{gl:i}=this.#e;for(let[a,u]of s.entries()){let{width:c,height:m,layers:d}=u.spec,l=4*r/s.length/d;u.bindAsTarget(d);for(let p=0;p<d;p++){i.readBuffer?.(i.COLOR_ATTACHMENT0+
p);let h=o((a*d+p)*l);i.readPixels(0,0,c,m,i[e],i[t],h)}}}};async function Qe(n,e,t){return new le(n,e,t)}var le=class{gl;canvas;maxImageSide=0;#e;#t;#n;#r=[];#s;#i;#a=!1;#o=!1;constructor(e,t,r){let s=ze(t,r);this.canvas=
s.canvas,this.gl=s,this.#e=e,this.#t=t,this.#n=!r.gl,this.#c(),s.canvas.addEventListener("webglcontextlost",this.#u)}async prepare(e){let t=this.#f(),r=this.#t.
variants.flatMap(kt);this.#m(r);let o=[...new Map(r.map(a=>[a.program,a])).values()].map(async a=>{await t.programs.compile(a),t.check(),t.programs.get(a)}),[i]=await Promise.
all([e.weights(),e.compiling(o)]);Object.assign(this.#r,i),await this.#d(t,r)}begin(e){let t=this.#f();return t.alarms.check(),new K(t,this.#i,e,this.#n)}dispose(){
this.#o||(this.#o=!0,this.gl.canvas.removeEventListener("webglcontextlost",this.#u),this.#s.dispose(),this.#r.length=0,Ye(this.gl))}#u=e=>{e.preventDefault(),this.#s.
abandon(),this.#c()};#c(){this.#s=new Y(this.gl,this.#e,this.#t,this.#r),this.#i=new X(this.#s),this.#a=!1}#f(){let e=this.#s;if(!this.#a){e.check();let t=Xe(this.
gl,this.#t);t&&e.refuse(t),this.maxImageSide=this.gl.getParameter(this.gl.MAX_TEXTURE_SIZE),this.#a=!0}return e.begin(),e}#m(e){let t=this.gl,r=new Set;for(let{
target:s,layers:o}of e){if(s===null||r.has(`${s} ${o}`))continue;r.add(`${s} ${o}`);let i=this.#s.texture(s);i.bindAsTarget(o),t.checkFramebufferStatus(t.FRAMEBUFFER)!==
t.FRAMEBUFFER_COMPLETE&&this.#s.refuse(`a framebuffer of ${o} ${i.spec.format}`)}}async#d(e,t){let r=this.gl;e.begin();let s=t.filter(({target:i})=>i!==null);if(e.
draw(s,void 0,void 0,!0),r.getError()===r.OUT_OF_MEMORY&&e.refuse("more memory"),w(r))return this.#i.finished();let{array:o}=this.#t.variants[0].outputs[0];this.#i.
readNow(o,o.textures.map(i=>e.texture(i)))}};function kt({inputs:n,outputs:e,passes:t,status:r,overflow:s}){return[...n.flatMap(({array:o,tensor:i,image:a})=>[o.
passes,i?.passes,a?.passes]),t,...e.flatMap(({array:o,image:i})=>[o.passes,i?.passes,i?.show]),r?.port.array.passes,s?.port.array.passes,s?.alarm].flatMap(o=>o??
[])}var ge=Symbol.for("glconv.connection");async function Ze(n,e){e&&et(n,e.limits);let t=e??await Mt(n);return t[ge]?.join(),[t,t[ge]]}async function Mt(n){let e=0,
t,r;async function s(){return t=Object.assign(await _t(n),{[ge]:i}),t}async function o(){try{return await s(),e||t.destroy(),t}finally{r=void 0}}let i={async replace(a){
return a===t&&(r??=o()),r??t},join:()=>e++,leave:()=>--e||t.destroy()};return s()}async function _t(n){try{let e=await navigator.gpu?.requestAdapter({powerPreference:"\
high-performance"});if(!e)throw new y(n.name,"a WebGPU adapter");return et(n,e.limits),await e.requestDevice({requiredLimits:n.limits})}catch(e){throw e instanceof
y?e:new y(n.name,`a WebGPU device: ${A(e)}`)}}function et({name:n,limits:e},t){for(let[r,s]of Object.entries(e))if(!(t[r]>=s))throw new y(n,`${r} of ${s}`)}var j=class{#e;#t;#n;#r;#s;#i=!1;constructor(e,t,r){this.#e=e,this.#t=t,this.#n=r,this.#s=e.bufferCount,e.device.pushErrorScope("validation"),this.#r=e.device.createCommandEncoder()}feedArray({
array:e},t){let r=T(e).pack(t),s=be(e)/4;for(let[o,i]of this.#o(e).entries())this.#e.device.queue.writeBuffer(i,0,r,o*s,s);this.#e.dispatch(this.#r,e.passes)}feedTensor({
array:e},{buffers:t}){for(let[r,s]of this.#o(e).entries())this.#r.copyBufferToBuffer(t[r],0,s,0,be(e));this.#e.dispatch(this.#r,e.passes)}feedImage({name:e,image:t},{
source:r,size:s,settings:o}){this.#i=!0;let i=I(r);i==="WebGLTexture"&&f(`${e} is a WebGL texture: pass its context to load as gl`);let a=i==="GPUTexture",u=a?r:
this.#e.texture(t,s),c=m=>this.#e.device.queue.copyExternalImageToTexture({source:m},{texture:u},s);try{a||c(r)}catch(m){if(!(m instanceof TypeError))throw m;let d=D(
r,[0,0],s,[0,0]);c(d),k(d)}this.#a(t,u,o)}compute(){this.#e.dispatch(this.#r,this.#n.passes)}toArray({array:e}){this.#e.dispatch(this.#r,e.passes);let t=ye(this.#e,
this.#r,e,this.#o(e),!0);return Promise.resolve().then(()=>tt(this.#e,e,t))}toTensor({array:e,tensor:t}){let r=this.#e,{device:s}=r;r.dispatch(this.#r,e.passes);
let o=ye(r,this.#r,e,this.#o(e),!1);return{...t,device:s,buffers:o,check:()=>r.check(),read(){let i=s.createCommandEncoder(),a=ye(r,i,e,o,!0);return s.queue.submit(
[i.finish()]),tt(r,e,a)},release(){for(let i of o)r.giveBack(i)}}}toTexture({image:e},t){let r=this.#e.texture(e,[e.width,e.height]);return this.#a(e,r,t),r}toCanvas({
image:e}){this.#t.show(this.#r,this.#e.texture(e,[e.width,e.height]))}async end(){let{device:e,bufferCount:t}=this.#e;e.queue.submit([this.#r.finish()]);let r=e.
popErrorScope().catch(()=>null),s=(this.#i||t>this.#s)&&await r;this.#e.check(),s&&f(`the device refused the run: ${s.message}`)}#a(e,t,r){let s=this.#e;s.device.
queue.writeBuffer(s.buffer(e.settings),0,new Float32Array(r)),s.dispatch(this.#r,e.passes,t)}#o({buffers:e}){return e.map(t=>this.#e.buffer(t))}};function be({length:n,
buffers:e}){return 4*n/e.length}function ye(n,e,t,r,s){return r.map(o=>{let i=n.borrow(be(t),s);return e.copyBufferToBuffer(o,0,i,0,i.size),i})}async function tt(n,e,t){
await Promise.all(t.map(s=>s.mapAsync(1))).catch(s=>{n.check(),f(`the device is lost, or out of memory: ${s.message}`)}),n.check();let r=T(e).unpack(t.map(s=>new Float32Array(
s.getMappedRange())));for(let s of t)s.unmap(),n.giveBack(s);return r}function rt(n,e){let t={binding:e,visibility:4};return n==="texture"?{...t,texture:{sampleType:"unfilterable-float"}}:n==="storage-texture"?{...t,storageTexture:{
format:"rgba8unorm"}}:{...t,buffer:{type:n}}}async function J(n,e,t){n.pushErrorScope("validation");let r=n.createShaderModule({code:e}),s=n.popErrorScope().catch(
()=>null);return t(r).catch(async o=>{throw await s??o})}var nt=204,Bt=9,Q=class{device;#e;#t;#n=new Map;#r=new Map;#s=new Map;#i=new Map;#a=new Map;#o=[];#u;constructor(e,t,r){this.device=e,this.#e=t,this.#t=r}get bufferCount(){
return this.#o.length}check(){this.#u&&f(this.#u)}async compile({pipeline:e}){let{device:t}=this,[r,s]=this.#e.pipelines[e],o=t.createBindGroupLayout({entries:s.
map(rt)}),i=t.createPipelineLayout({bindGroupLayouts:[o]}),a=await J(t,r,u=>t.createComputePipelineAsync({layout:i,compute:{module:u}}));this.#n.set(e,a)}buffer(e){
return b(this.#r,e,()=>{let{bytes:t,words:r,recipe:s}=this.#e.buffers[e],o=this.#m(t,nt),{queue:i}=this.device;return r&&i.writeBuffer(o,0,new Int32Array(r)),s!==
void 0&&i.writeBuffer(o,0,B(this.#e.recipes,s,this.#t)),o})}borrow(e,t){let r=t?Bt:nt;return this.#f(r,e).pop()??this.#m(e,r)}giveBack(e){this.#f(e.usage,e.size).
push(e)}texture(e,[t,r]){let s=this.#s.get(e);if(s?.width===t&&s.height===r)return s;s?.destroy();let o=this.device.createTexture({size:[t,r],format:"rgba8unorm",
usage:31});return this.#s.set(e,o),o}dispatch(e,t,r,s=!1){if(!t.length)return;let o=e.beginComputePass();for(let i of t){let a=this.#n.get(i.pipeline);o.setPipeline(
a),o.setBindGroup(0,this.#c(i,a,r)),o.dispatchWorkgroups(s?1:i.workgroups)}o.end()}end(e){this.#u??=e;for(let t of[...this.#o,...this.#s.values()])t.destroy()}#c(e,t,r){
let[s,o]=this.#i.get(e)??[];if(s&&o===r)return s;let i=this.device.createBindGroup({layout:t.getBindGroupLayout(0),entries:e.bindings.map((a,u)=>({binding:u,resource:a===
"texture"?r.createView():{buffer:this.buffer(a)}}))});return this.#i.set(e,[i,r]),i}#f(e,t){return b(this.#a,`${e} ${t}`,()=>[])}#m(e,t){let r=this.device.createBuffer(
{size:e,usage:t});return this.#o.push(r),r}};var Z=class{#e;#t;#n=navigator.gpu.getPreferredCanvasFormat();#r;constructor(e,t){this.#e=e,this.#t=t}async compile(e){this.#r=await J(this.#t,e,t=>this.#t.createRenderPipelineAsync(
{layout:"auto",vertex:{module:t},fragment:{module:t,targets:[{format:this.#n}]}}))}claim(){let e=this.#s();return e?.configure({device:this.#t,format:this.#n,alphaMode:"\
premultiplied"}),!!e}show(e,t){G(this.#e,t.width,t.height);let r=this.#s().getCurrentTexture().createView(),s=e.beginRenderPass({colorAttachments:[{view:r,loadOp:"\
clear",storeOp:"store"}]}),o=this.#r.getBindGroupLayout(0),i=[{binding:0,resource:t.createView()}];s.setPipeline(this.#r),s.setBindGroup(0,this.#t.createBindGroup(
{layout:o,entries:i})),s.draw(3),s.end()}#s(){return this.#e.getContext("webgpu")}};var we="the device is lost";async function st(n,e,t){let[r,s]=await Ze(e,t.device),o=t.canvas??C();return new ve(n,e,o,r,s)}var ve=class{device;canvas;maxImageSide;#e;#t;#n;#r=[];#s;#i;#a;#o;#u=!1;constructor(e,t,r,s,o){
this.device=s,this.canvas=r,this.maxImageSide=s.limits.maxTextureDimension2D,this.#e=e,this.#t=t,this.#n=o}async prepare(e){let{device:t}=this,{name:r,variants:s,
show:o}=this.#t,i=new Q(t,this.#e,this.#r),a=new Z(this.canvas,t),u=h=>{throw new y(r,h)},c=async(h,g)=>{try{await g()}catch(v){u(`${h} to compile: ${A(v)}`)}};
this.#s=i,this.#i=a;let d=[...new Map(s.flatMap(Ut).map(h=>[h.pipeline,h])).values()].map(h=>c(`layer ${h.layer}`,()=>i.compile(h)));o&&d.push(c("the canvas",()=>a.
compile(o)));let[l]=await Promise.all([e?.weights(),e?.compiling(d),...d]);Object.assign(this.#r,l),i.check();let p=await Promise.race([this.#c(),t.lost.then(()=>"\
a device that is not lost")]);p&&u(p),i.check(),o&&!a.claim()&&u("a canvas that has no other context"),t.lost.then(()=>this.#f(t))}recover(){return this.#a&&!this.#o&&
this.#f(this.#a),this.#o}begin(e){return this.#s.check(),new j(this.#s,this.#i,e)}dispose(){this.#u=!0,this.#s?.end("the model is disposed"),this.#r.length=0,this.#n?.
leave(),this.#n=void 0}async#c(){let{device:e}=this,t=this.#s;e.pushErrorScope("validation"),e.pushErrorScope("out-of-memory");let r=e.createCommandEncoder();for(let i of this.#t.
variants){t.dispatch(r,i.passes,void 0,!0);for(let{array:a,image:u}of ot(i)){for(let m of a.buffers)t.buffer(m);if(t.dispatch(r,a.passes,void 0,!0),!u)continue;
let c="width"in u?[u.width,u.height]:[1,1];t.dispatch(r,u.passes,t.texture(u,c),!0)}}e.queue.submit([r.finish()]);let[s,o]=await Promise.all([e.popErrorScope(),
e.popErrorScope(),e.queue.onSubmittedWorkDone()]).catch(i=>[null,i]);return s?"more memory":o?`a device that accepts its passes: ${o.message}`:void 0}#f(e){let t=this.#n;
if(!t){this.#s.end(`${we}. The page made it, so load the model again with a new one`);return}this.#s.end(`${we}, or was since, and the model's tensors with it`);
let r=async()=>{this.device=await t.replace(e),this.#a=void 0,this.#u||await this.prepare()};this.#a=e,this.#o=r().catch(s=>this.#s.end(`${we}, and load must be\
 called again: ${A(s)}`)).finally(()=>{this.#o=void 0})}};function ot({inputs:n,outputs:e,status:t}){return[...n,...e,...t?[t.port]:[]]}function Ut(n){let e=ot(
n).flatMap(({array:t,image:r})=>[...t.passes,...r?.passes??[]]);return[...n.passes,...e]}var $t={webgl:Qe,webgpu:st};async function Xn(n,e={}){let t=new $(n),r=await t.manifest(),s=new W(e.onProgress),o=[];for(let i of Dt(r,e)){let a=new AbortController,
u;try{return u=await $t[i.target](r,i,e),await u.prepare(Nt(t,r,i,s,a.signal)),s.finish(),Wt(u,i,r.labels??[])}catch(c){if(a.abort(),u?.dispose(),!(c instanceof
y))throw c;o.push(c.message)}}throw new Error(`${o.join(`
`)}
No profile that was tried fits this device. Open the bundle's capabilities.html on it, and add the report that it saves to the export's profiles`)}function Dt({
profiles:n},e){let t=n.filter(({name:s})=>!e.profile||e.profile===s);if(!t.length){let s=n.map(({name:o})=>o).join(", ");f(`the bundle has no profile ${e.profile}\
, only ${s}`)}let r=t.filter(({target:s})=>!e.gl||s==="webgl");return r.length||f(`profile ${t[0].name} cannot use gl. Leave that out, or export for WebGL too`),
r}function Nt(n,e,t,r,s){r.restart(t.weights.reduce((a,u)=>a+e.weights[u].bytes,0));let o=a=>s.aborted||r.advance(a);async function i(a){let u=e.weights[a],c=0;
function m(l){o(l-c),c=l}let d=await n.weights(u,e.files?.[u.name],s,m);return m(u.bytes),d}return{async weights(){let a=[];return await Promise.all(t.weights.map(
async u=>{a[u]=await i(u)})),a},compiling(a){return r.expect(a.length*5e4),Promise.all(a.map(u=>u.then(()=>o(5e4))))}}}function Wt(n,e,t){return{gl:n.gl,get device(){
return n.device},canvas:n.canvas,profile:e.name,sizes:e.sizes,labels:t,run:qe.bind(null,n,e.variants),mapToSource:We.bind(null,e.variants),dispose:()=>n.dispose()}}export{Xn as load};

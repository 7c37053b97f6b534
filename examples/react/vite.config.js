// This is for React, not for the model. Vite finds the JSX runtime only once the first page is
// loading, and the reload that follows can leave that page blank.
export default { optimizeDeps: { include: ["react/jsx-dev-runtime"] } };

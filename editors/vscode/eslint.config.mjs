import viewer from "../../web/eslint.config.js";

export default [{ ignores: ["dist"] }, ...viewer];

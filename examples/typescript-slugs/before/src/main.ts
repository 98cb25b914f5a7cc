import { linkTo } from "./links.js";

console.log(linkTo("Crème brûlée, twice!"));
